import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { root, temporaryFolder } from '../test/support/files';
import { faultAt, hungAt, pythonIn, rankAccount, recordingOf, START, saveRun } from '../test/support/saved-runs';
import { expect, median, report, test } from './support';

const RANKS = 1024;
const RUNS = 3;

const deepStack = Array.from({ length: 60 }, (_, at) => ({
  function: `forward${at}`,
  file: '/src/model.py',
  line: at + 1,
}));
const threads = Array.from({ length: 1024 }, (_, at) => ({ block: [at >> 8, 0, 0], thread: [at & 255, 0, 0] }));
const collectives = (sequence) =>
  ['a', 'b', 'c'].map((group) => ({ name: 'ncclAllReduce', group, sequence, count: 2 ** 20, dtype: 'float32' }));

/** For each, the account of a rank. In both, rank 1 is to blame, and every account is as large as one gets. */
const JOBS = {
  'every rank faults': (rank) => ({
    exit: { exitCode: 1 },
    failedAt: START + (rank === 1 ? 1000 : 9000),
    findings: [{ ...faultAt(10), threads, launch: { stack: deepStack, arguments: [] } }],
  }),
  'one rank hangs': (rank) => {
    const kernel = { name: 'ncclDevKernel_AllReduce', progressing: false };
    const python = [...pythonIn(rank === 1 ? undefined : 'all_reduce', 13), ...deepStack];
    const { findings, ...hung } = hungAt({ ...(rank !== 1 && { kernel }), python });
    return { ...hung, findings: [{ ...findings[0], threads }], collectives: collectives(rank === 1 ? 16 : 17) };
  },
};

const PEAK = 'data:text/javascript,process.on("exit",()=>console.error("peak "+process.resourceUsage().maxRSS))';

function measure(size, accountOf) {
  const recordings = Array.from({ length: size }, (_, rank) => recordingOf([rankAccount(rank, size, accountOf(rank))]));
  const args = [
    '--import',
    PEAK,
    join(root, 'dist/cli/warplens.cjs'),
    'report',
    '--json',
    saveRun(temporaryFolder(), recordings),
  ];
  const runs = Array.from({ length: RUNS }, () => {
    const start = performance.now();
    const { stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 2 ** 28 });
    const ms = performance.now() - start;
    const { findings, processes } = JSON.parse(stdout);
    expect([findings.length, findings[0].rank, processes.length]).toEqual([1, 1, size]);
    return { ms, mb: (Number(/peak (\d+)/.exec(stderr)?.[1]) * 1024) / 1e6 };
  });
  return { ms: median(runs.map(({ ms }) => ms)), mb: median(runs.map(({ mb }) => mb)) };
}

for (const [job, accountOf] of Object.entries(JOBS))
  test(`a saved run in which ${job}`, () => {
    const [few, quarter, all] = [2, RANKS / 4, RANKS].map((size) => measure(size, accountOf));
    const name = `Report of 1,024 ranks, ${job}`;
    const note = 'the baseline has 2 ranks';
    report({ name, measured: all.ms, baseline: few.ms, target: { atMost: 10_000 }, note });
    report({ name: `${name}: memory`, unit: 'MB', measured: all.mb, baseline: few.mb, target: { atMost: 1000 }, note });
    report({ name: `${name}: against 256`, measured: all.ms, baseline: quarter.ms, target: { timesBaseline: 4 } });
  });
