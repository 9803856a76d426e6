import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { backgroundProblem } from '../../protocol/messages';
import { endSession, resume } from '../../protocol/session';
import { root, temporaryFolder, tracerOf } from '../support/files';
import { expect, test } from '../support/gpu';

const appears = (path) => expect.poll(() => existsSync(path), { timeout: 60_000 }).toBe(true);

test("a program's own signals reach it while a kernel runs", async ({ gpu }) => {
  const { code, json } = await gpu.warplens(['report', '--json', '--', await gpu.build('own_signals.cu'), 'handle']);
  expect({ code, ...json }).toMatchObject({ code: 0, complete: true, findings: [], program: { exitCode: 2 } });
});

test('Ctrl+C explains a stuck kernel', { tag: '@live' }, async ({ gpu }) => {
  const ready = join(temporaryFolder(), 'ready');
  const args = ['report', '--json', '--', await gpu.build('own_signals.cu'), 'stuck', ready];
  const child = spawn(process.execPath, [join(root, 'dist/cli/warplens.cjs'), ...args]);
  const [exit, output] = [once(child, 'exit'), text(child.stdout)];
  await appears(ready).finally(() => child.kill('SIGINT'));
  expect(JSON.parse(await output)).toMatchObject({
    complete: false,
    findings: [{ kind: 'hang', kernel: expect.stringContaining('wait_for'), location: { line: 16 } }],
  });
  expect(await exit).toEqual([1, null]);
});

const ENDINGS = {
  'a detach': (engine) => engine.call(endSession),
  'a cuda-gdb that is killed': async (engine, pid) => {
    await engine.call(resume, { action: 'continue' });
    // cuda-gdb says that it runs before it has let the GPU go, so wait until the program has been round its loop.
    const sleeps = () =>
      Number(/^voluntary_ctxt_switches:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
    const before = sleeps();
    await expect.poll(sleeps).toBeGreaterThan(before + 10);
    const ended = once(engine.session, 'ended');
    process.kill(tracerOf(pid), 'SIGKILL');
    await ended;
  },
};

for (const [name, end] of Object.entries(ENDINGS)) {
  test(`a CUDA process runs to its end after ${name}`, { tag: '@live' }, async ({ gpu }) => {
    const ready = join(temporaryFolder(), 'ready');
    const child = spawn(await gpu.build('own_signals.cu'), ['serve', ready]);
    try {
      await appears(ready);
      const engine = await gpu.engine().open({ kind: 'attach', pid: child.pid });
      await end(engine, child.pid);
      expect([engine.latest(backgroundProblem), child.signalCode]).toEqual([undefined, null]);
      child.kill('SIGUSR1');
      await expect.poll(() => [child.exitCode, child.signalCode]).toEqual([0, null]);
    } finally {
      child.kill('SIGKILL');
    }
  });
}
