import { expect, test } from 'vitest';
import { MemoryKills } from '../../main/engine/record/memory-kills';

test.each([
  ['0::/job/step/task\n', '/sys/fs/cgroup/job/step/memory.events'],
  ['0::/\n', '/sys/fs/cgroup/memory.events'],
  ['5:memory:/job\n0::/\n', '/sys/fs/cgroup/memory/job/memory.oom_control'],
])('each new kill for lack of memory explains one SIGKILL: %j', async (groups, counter) => {
  const files = { '/proc/self/cgroup': groups, [counter]: 'oom 9\noom_kill 4\n' };
  const kills = new MemoryKills({
    stat: async (path) => files[path] && { kind: 'file' },
    read: async (path) => Buffer.from(files[path]),
  });
  await kills.catchUp();
  expect(kills.claim()).toBe(false);
  files[counter] = 'oom 11\noom_kill 5\n';
  await kills.catchUp();
  expect([kills.claim(), kills.claim()]).toEqual([true, false]);
});
