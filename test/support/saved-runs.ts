// Makes up the accounts of a job, and saves them as a reporter for each rank would.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const START = Date.UTC(2026, 0, 1);

export const rankAccount = (rank, worldSize, more = {}) => ({
  version: 1,
  pid: 1000 + rank,
  host: `node${rank >> 3}`,
  rank,
  worldSize,
  role: 'command',
  program: '/usr/bin/python3',
  startedAt: START,
  endedAt: START + 60_000,
  exit: { exitCode: 0 },
  findings: [],
  logs: [{ file: `${1000 + rank}` }],
  ...more,
});

export const recordingOf = (accounts, more = {}) => {
  const [{ host, pid, rank, worldSize, exit, stopped, startedAt }] = accounts;
  const run = { version: 1, title: 'train.py', command: ['python3', 'train.py'], cwd: '/', host, rank, worldSize };
  const end = { endedAt: startedAt + 61_000, exit, stopped: stopped && 'timeout' };
  return { folder: `${host}-${pid}`, run: { ...run, startedAt, ...end, unchecked: [], ...more }, accounts };
};

export const faultAt = (line) => ({
  kind: 'illegal-address',
  summary: `scale wrote outside any allocation at scale.cu:${line}.`,
  advice: 'Check the index.',
  evidence: [],
  kernel: 'scale',
  location: { file: '/src/scale.cu', line },
});

const DISTRIBUTED = '/venv/lib/python3.12/site-packages/torch/distributed';

export const pythonIn = (call, line) => [
  ...(call ? [{ function: call, file: `${DISTRIBUTED}/distributed_c10d.py`, line: 2900 }] : []),
  ...(call ? [{ function: 'wrapper', file: `${DISTRIBUTED}/c10d_logger.py`, line: 81 }] : []),
  { function: '<module>', file: '/src/train.py', line },
];

/** What an account has of a process that Warplens looked at, and then ended. */
export const hungAt = (standing, more = {}) => ({
  exit: undefined,
  stopped: true,
  standing,
  findings: [
    {
      kind: 'hang',
      summary: standing.kernel ? `${standing.kernel.name} is stuck.` : 'No kernel is running.',
      advice: 'Look.',
      evidence: [],
      kernel: standing.kernel?.name,
      location: standing.kernel?.location,
    },
  ],
  ...more,
});

export function saveRun(dir, recordings) {
  for (const { folder, run, accounts } of recordings) {
    mkdirSync(join(dir, folder), { recursive: true });
    writeFileSync(join(dir, folder, 'run.json'), JSON.stringify(run));
    for (const account of accounts) writeFileSync(join(dir, folder, `${account.pid}.json`), JSON.stringify(account));
  }
  return dir;
}
