// Real launchers, and real Python, over the stand-in driver.
import { execFile, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { warplens } from '../support/cli';
import { isAlive, lineOf, root, temporaryFolder } from '../support/files';
import { buildDriverClient, standInDriver, tracerFixture } from '../support/stand-in';

const outputOf = (program, ...args) => spawnSync(program, args, { encoding: 'utf8' }).stdout ?? '';
const hasOpenMpi = /Open MPI|OpenRTE/.test(outputOf('mpirun', '--version'));
const hasPython = /^Python 3\.1\d/.test(outputOf('python3', '--version'));

const MPIRUN = ['mpirun', '--allow-run-as-root', '--oversubscribe', '--mca', 'mpi_yield_when_idle', '1', '-n'];
const WARPLENS = [process.execPath, join(root, 'dist/cli/warplens.cjs')];

async function recorded(command, options = []) {
  const dir = join(temporaryFolder(), 'run');
  const live = await warplens(['report', '--json', '--save', dir, ...options, '--', ...command]);
  const again = await warplens(['report', '--json', dir]);
  expect([again.code, again.json.findings]).toEqual([live.code, live.json.findings]);
  return { code: live.code, ...live.json };
}

const statesOf = ({ processes }) => processes.filter(({ rank }) => rank !== undefined).map(({ state }) => state);

describe.skipIf(!hasOpenMpi)('Open MPI, if it is installed', { timeout: 90_000 }, () => {
  const source = tracerFixture('mpi-ranks.c');
  let built;
  const program = () => (built ??= buildDriverClient(['-l:libmpi.so.40'], source));
  const around = (act, options) => recorded([...MPIRUN, '3', program(), act], options);
  async function within(act) {
    const dir = join(temporaryFolder(), 'run');
    const [mpirun, ...args] = [...MPIRUN, '3', ...WARPLENS, 'report', '--save', dir, '--', program(), act];
    const launcherCode = await new Promise((resolve) => execFile(mpirun, args, (error) => resolve(error?.code ?? 0)));
    const { code, json } = await warplens(['report', '--json', dir]);
    return { launcherCode, code, ...json };
  }

  test('a correct job raises no alarm, either way', async () => {
    for (const report of [await around('nothing'), await within('nothing')]) {
      expect(report).toMatchObject({ code: 0, complete: true, findings: [] });
      expect(report.launcherCode ?? report.program.exitCode).toBe(0);
      expect(statesOf(report)).toEqual(['finished', 'finished', 'finished']);
    }
  });

  test('a fault is of its rank and its launch, either way', async () => {
    for (const report of [await around('fault'), await within('fault')]) {
      expect(report).toMatchObject({ code: 1, findings: [{ rank: 1, kernel: 'faulty' }] });
      expect(report.findings[0].launch.location.line).toBe(lineOf(source, 'launch'));
      expect(report.launcherCode ?? report.program.exitCode).not.toBe(0);
    }
  });

  test.each([
    ['kill', 'Rank 1 was ended by SIGKILL.', 'killed'],
    ['exit', 'Rank 1 exited with code 3.', 'failed'],
  ])('a rank that ends by %s is told', async (act, summary, state) => {
    const report = await around(act);
    expect(report).toMatchObject({ code: 1, findings: [{ rank: 1, summary }] });
    expect(statesOf(report)).toEqual(['followed', state, 'followed']);
  });

  test('a rank in the wrong call is the odd one, and the timeout leaves no rank running', async () => {
    const { code, findings, processes } = await around('receive', ['--timeout', '8']);
    const at = (tag) => `at mpi-ranks.c:${lineOf(source, tag)}`;
    const summary = `Rank 1 waits in MPI_Recv ${at('receive')}; ranks 0, 2 wait in MPI_Allreduce ${at('reduce')}.`;
    expect({ code, findings }).toMatchObject({ code: 1, findings: [{ kind: 'hang', rank: 1, summary }] });
    expect(processes.filter(({ pid }) => isAlive(pid))).toEqual([]);
  });
});

describe.skipIf(!hasPython)('Python 3.10 or later, if it is installed', { timeout: 60_000 }, () => {
  const script = tracerFixture('workers.py');
  const lineWith = (tag) =>
    readFileSync(script, 'utf8')
      .split('\n')
      .findIndex((line) => line.endsWith(`# ${tag}`)) + 1;
  const workers = (method, act) => recorded(['python3', script, standInDriver(), method, act]);

  test.each(['fork', 'spawn', 'forkserver'])(
    'a fault in a worker of %s is found, though its parent exits with 0',
    async (method) => {
      const { code, findings, program } = await workers(method, 'fault');
      expect([code, program.exitCode]).toEqual([1, 0]);
      expect(findings).toMatchObject([
        { pid: Number.parseInt(program.output, 10), launch: { location: { file: script, line: lineWith('launch') } } },
      ]);
    },
  );

  test('a worker that is killed is a finding, unless its parent did it', async () => {
    expect(await workers('spawn', 'kill')).toMatchObject({ code: 1, findings: [{ cause: 'signal' }] });
    expect(await workers('spawn', 'idle')).toMatchObject({ code: 0, complete: true, findings: [] });
  });

  test('a rank that raises comes before one that lost its peer and exited sooner', async () => {
    const rank = (number, act) => `RANK=${number} WORLD_SIZE=2 python3 "$0" "$1" none ${act}`;
    const { findings, outcomes } = await recorded([
      'sh',
      '-c',
      `${rank(0, 'lose')}; ${rank(1, 'raise')}; exit 1`,
      script,
      standInDriver(),
    ]);
    expect(findings).toMatchObject([
      { rank: 1, summary: `Rank 1 raised ValueError at workers.py:${lineWith('raise')}.` },
    ]);
    expect(findings[0].evidence[0]).toBe('ValueError: no such batch');
    expect(outcomes[1]).toMatchObject({ state: 'followed', ranks: [0] });
  });
});
