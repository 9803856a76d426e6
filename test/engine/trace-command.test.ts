import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { warplens } from '../support/cli';
import { root, temporaryFolder } from '../support/files';
import { buildDriverClient, standInCupti, tracerFixture } from '../support/stand-in';

let steps;
let timing;

beforeAll(() => {
  steps = buildDriverClient([], tracerFixture('steps.c'));
  timing = ['--timing', '--env', `LD_LIBRARY_PATH=${standInCupti()}`];
});

const trace = (words, options = [], program = steps) =>
  warplens(['trace', '--json', ...options, '--', program, ...words.split(' ')]);
const reopen = (file) => warplens(['trace', '--json', file]);
const newFile = () => join(temporaryFolder(), 'run.wltrace');
const calls = (findings) => findings.flatMap(({ api }) => api?.call ?? []);

describe('a trace of less than a whole run', () => {
  test.each([
    ['records', (bytes) => bytes.subarray(0, -100)],
    ['notes', (bytes) => bytes.fill(0, 70, 71)],
  ])('exits with 2 if its %s are damaged, also when it is saved again', async (_, damage) => {
    const [file, copy] = [newFile(), newFile()];
    expect(await trace('launch=5', ['--out', file])).toMatchObject({ code: 0, json: { complete: true } });
    writeFileSync(file, damage(readFileSync(file)));
    const told = await warplens(['trace', '--out', copy, file]);
    expect(told).toMatchObject({ code: 2, stdout: expect.stringMatching(/cut off or damaged[\s\S]*Not checked/) });
    expect(await reopen(copy)).toMatchObject({ code: 2, json: { complete: false, findings: [] } });
  });

  test('exits with 1 if it has a finding', async () => {
    const file = newFile();
    await trace('set-access launch=5', ['--out', file]);
    writeFileSync(file, readFileSync(file).subarray(0, -100));
    expect(await reopen(file)).toMatchObject({ code: 1, json: { complete: false } });
  });

  test('says that it was interrupted, and keeps its times', async () => {
    const file = newFile();
    const program = [steps, 'launch=3', 'until-flushed', 'ready'];
    const command = [join(root, 'dist/cli/warplens.cjs'), 'trace', ...timing, '--out', file, '--', ...program];
    const child = spawn(process.execPath, command, { stdio: ['ignore', 'pipe', 'ignore'] });
    await once(child.stdout, 'data');
    child.kill('SIGINT');
    expect(await once(child, 'exit')).toEqual([2, null]);
    const incomplete = { complete: false, incomplete: expect.stringContaining('interrupted'), findings: [] };
    expect(await reopen(file)).toMatchObject({ code: 2, json: { ...incomplete, totals: [{ count: 3 }] } });
    expect(await warplens(['report', '--json', file])).toMatchObject({ code: 2, json: incomplete });
  });

  test('says that no log could be written', async () => {
    const { code, json } = await trace('fault', ['--env', 'WARPLENS_TRACE_LIMIT=0']);
    expect([code, json.incomplete]).toEqual([2, expect.stringContaining('could not write its log')]);
  });
});

test.each([
  ['a child', 'fork=1 fault launch=50', false],
  ['the program before an exec', 'fault exec launch=50', true],
  ['the program after an exec', 'launch=50 exec fault', true],
])('a fault in %s is a finding, also in the saved trace', async (_, words, samePid) => {
  const file = newFile();
  const { code, json } = await trace(words, ['--out', file]);
  expect([code, json.launches.length]).toEqual([1, 50]);
  expect(json.findings).toMatchObject([{ kind: 'illegal-address', kernel: 'faulty', pid: expect.any(Number) }]);
  expect(json.findings[0].pid === json.pid).toBe(samePid);
  expect(await reopen(file)).toMatchObject({ code: 1, json: { findings: json.findings, complete: true } });
});

test.each([
  ['a question', 'ask', [], []],
  ['a function that is logged only when it fails', 'set-access', ['cuMemSetAccess'], []],
  ['errors that programs expect', 'too-large register=3 launch', [], ['cuMemAlloc', 'cuMemHostRegister']],
  ['the last of them before the program failed', 'register=2 too-large exit=1', ['cuMemAlloc'], ['cuMemHostRegister']],
  ['a mistake after many of them', 'too-large=25000 set-access', ['cuMemSetAccess'], ['cuMemAlloc']],
  ['a launch that a tuner tries again', 'too-shared=0 too-shared=0 launch', [], ['cuLaunchKernel']],
  ['a launch that it tries again only once', 'too-shared=0 launch too-shared=0', ['cuLaunchKernel'], []],
  ['a launch that is only made again later, elsewhere', 'too-shared=0 wait launch', ['cuLaunchKernel'], []],
  ['a launch whose arguments never run', 'too-shared=7 launch', ['cuLaunchKernel'], []],
])('finding or note: %s', async (_, words, findings, notes) => {
  const file = newFile();
  const { code } = await warplens(['trace', '--out', file, '--', steps, ...words.split(' ')]);
  const { json } = await warplens(['report', '--json', file]);
  expect([code, calls(json.findings), calls(json.notes)]).toEqual([findings.length, findings, notes]);
});

test('under the debugger too, a refused launch is a note only if it is tried again', async () => {
  const report = (...words) => warplens(['report', '--json', '--', steps, ...words]);
  expect(await report('too-shared=0', 'launch')).toMatchObject({ code: 0, json: { findings: [] } });
  expect(await report('too-shared=7', 'launch')).toMatchObject({ code: 1, json: { findings: [{ kernel: 'scale' }] } });
});

test.each([
  ['too-shared=0 launch', true],
  ['too-shared=0 spin', undefined],
  ['too-shared=0', false],
])('after %s, the debugger is told that the refusal was handled: %s', async (words, handled) => {
  const { json } = await trace(words);
  expect([...json.findings, ...json.notes][0].api).toEqual({
    call: 'cuLaunchKernel',
    code: 1,
    name: expect.any(String),
    handled,
  });
});

test('a handled error is no first cause', async () => {
  const { json } = await trace('too-large set-access');
  expect(json.calls.slice(-2)).toMatchObject([{ verdict: 'handled' }, { verdict: 'failed', firstCause: true }]);
});

test('a failure is kept when the log is full', async () => {
  const { json } = await trace('launch=2000 set-access', ['--env', 'WARPLENS_TRACE_LIMIT=65536']);
  expect([json.dropped > 0, json.complete, calls(json.findings)]).toEqual([true, true, ['cuMemSetAccess']]);
});

test('a library’s failure is a finding only if the program ends of it, and a fault always', async () => {
  const library = buildDriverClient(['-shared', '-fPIC', '-s'], tracerFixture('steps.c'));
  const empty = join(temporaryFolder(), 'empty.c');
  writeFileSync(empty, '');
  const program = buildDriverClient([library], empty);
  const found = async (words) => (await trace(words, [], program)).json.findings.map(({ kind }) => kind);
  expect(await found('too-large')).toEqual([]);
  expect(await found('too-large launch exit=1')).toEqual([]);
  expect(await found('too-large exit=1')).toEqual(['api-error']);
  expect(await found('fault')).toEqual(['illegal-address']);
});

test('each version of a function is logged with its own parameters', async () => {
  const { json } = await trace('wait wait-as-of=13000 wait-as-of=12000 batches');
  const last = json.calls.slice(-5).map(({ arguments: given }) => given.at(-1)?.value);
  expect(last).toEqual(['0xc0', '0xc0', undefined, '0x50', '0x60']);
});

test('memory goes with the last release of its primary context, and otherwise is a note', async () => {
  expect((await trace('retain release release')).json).toMatchObject({ leaks: [], notes: [] });
  const summary = '1 allocation of 4,096 bytes in all was still held at exit.';
  expect(await trace('retain release')).toMatchObject({ code: 0, json: { notes: [{ summary }] } });
});

describe('GPU times', () => {
  test.each(['launch=3', 'launch=3 wait _exit', 'launch=3 wait kill', 'launch=3 until-flushed _exit'])(
    'are all there after %s',
    async (words) => {
      const { json } = await trace(words, timing);
      expect(json).toMatchObject({ totals: [{ name: 'scale', count: 3, totalNs: 3e6 }], warnings: [] });
      expect(json.launches.map(({ gpuNs }) => gpuNs)).toEqual([1e6, 1e6, 1e6]);
    },
  );

  test('say what they lack', async () => {
    const { json } = await trace('launch=3 wait spin _exit', timing);
    expect(json).toMatchObject({ totals: [{ count: 3 }], warnings: [expect.stringContaining('lack 1 launch:')] });
  });

  test('leave the program’s own profiler working, and take in what it measures', async () => {
    const { json } = await trace('launch=2 profile=5 launch', timing);
    expect(json.program.output).toBe('subscribed 0\nprofiled 5\n');
    expect(json.totals).toMatchObject([{ name: 'scale', count: 7 }]);
    expect(json.totals[0].totalNs / 7e6).toBeCloseTo(1, 1);
    expect(json.warnings).toEqual([expect.stringContaining('a profiler of its own'), 'The totals lack 1 launch.']);
  });
});
