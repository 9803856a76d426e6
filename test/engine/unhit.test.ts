import { execFileSync } from 'node:child_process';
import { existsSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parsePlace } from '../../common/breakpoint-text';
import { runsOn } from '../../main/engine/diagnose/doctor/device-code';
import { causeAfterRun } from '../../main/engine/diagnose/rules/unhit';
import { addBreakpoint, breakpoints, removeBreakpoints } from '../../protocol/breakpoints';
import { runDoctor } from '../../protocol/doctor';
import { collectFindings } from '../../protocol/findings';
import { hasGpu } from '../support/cases';
import { fakeDriver } from '../support/fake-machine';
import { buildHostProgram, folderWith, nvcc } from '../support/files';
import { newEngine } from '../support/vitest';

async function launch(program, places, env = process.env) {
  const engine = await newEngine({ env }).open({ kind: 'launch', program });
  for (const place of places) await engine.call(addBreakpoint, { place: parsePlace(place) });
  return engine;
}
const findingsOf = (engine) => engine.call(collectFindings, undefined);

describe('host code', () => {
  const text = 'int main(int count, char **words) {\n  if (count > 5)\n    return 1;\n  return 0;\n}\n';
  async function atExit(places, { flags = [], edited = false } = {}) {
    const source = join(folderWith({ 'a.c': text }), 'a.c');
    const program = buildHostProgram(source, flags);
    if (edited) utimesSync(source, new Date(), new Date(Date.now() + 60_000));
    const engine = await launch(program, places);
    expect(await findingsOf(engine)).toEqual([]);
    while ((await engine.go()).status === 'stopped');
    return findingsOf(engine);
  }

  test.each([
    ['a.c:3', {}, /a.c:3 was not hit: the line was not reached/],
    ['a.c:3', { edited: true }, /the source has changed/],
    ['a.c:3', { flags: ['-g0'] }, /no debug information/],
    ['b.c:3', {}, /no code that the program loaded has this line/],
    ['mian', {}, /no code that the program loaded has this function/],
  ])('%s %j', async (place, options, summary) => {
    const [finding, ...others] = await atExit([place], options);
    expect(finding).toMatchObject({ kind: 'breakpoint-not-hit', summary: expect.stringMatching(summary) });
    expect([finding.note, others]).toEqual([undefined, []]);
  });

  test('beside a breakpoint that was hit, one that was not reached is only a note', async () => {
    expect(await atExit(['a.c:3', 'a.c:4'])).toMatchObject([{ note: true, location: { line: 3 } }]);
  });
});

describe.skipIf(!nvcc)('before the run, on a machine with an H100 (needs nvcc)', () => {
  const folder = folderWith({
    'k.cu': '__global__ void k(int *p) {\n  *p = 1;\n}\nint main() {\n  k<<<1, 1>>>(0);\n}\n',
  });
  const build = (flags) => {
    const program = join(folder, flags.replace(/\W/g, ''));
    if (!existsSync(program)) execFileSync(nvcc, [join(folder, 'k.cu'), '-o', program, ...flags.split(' ')]);
    return program;
  };
  const PTX = '-g -G -gencode arch=compute_75,code=compute_75';

  test.each([
    ['-O3 -arch=sm_90', /no device debug information/, /-G.*-lineinfo/, 'device debug information'],
    ['-g -G -gencode arch=compute_80,code=sm_80', /no code for this GPU \(sm_90\)/, /-arch=sm_90/, 'device code'],
  ])('%s', async (flags, summary, advice, check) => {
    const engine = await launch(build(flags), ['k.cu:2'], fakeDriver());
    const [finding] = await findingsOf(engine);
    expect(finding.summary).toMatch(summary);
    expect(finding.advice).toMatch(advice);
    const [breakpoint] = engine.latest(breakpoints);
    expect(breakpoint).toMatchObject({ state: 'cannot-bind', reason: expect.stringMatching(summary) });
    await engine.call(removeBreakpoints, { ids: [breakpoint.id] });
    expect(await findingsOf(engine)).toEqual([]);

    const checks = await engine.call(runDoctor, { program: build(flags) });
    expect(checks.filter(({ status }) => status === 'problem').map(({ name }) => name)).toEqual([check]);
  });

  test('PTX for an older GPU raises no alarm', async () => {
    const engine = await launch(build(PTX), ['k.cu:2', 'k.cu:5'], fakeDriver());
    expect(await findingsOf(engine)).toEqual([]);
    expect(engine.latest(breakpoints).map(({ state }) => state)).toEqual(['waiting', 'bound']);
  });

  test.skipIf(hasGpu())('without a driver, GPU debugging is off, and still so after a clean exit', async () => {
    const engine = await launch(build(PTX), ['k.cu:2']);
    expect(await findingsOf(engine)).toMatchObject([{ summary: expect.stringContaining('no NVIDIA driver') }]);
    expect((await engine.go()).exit).toEqual({ exitCode: 0 });
    expect((await findingsOf(engine)).map(({ summary }) => summary)).toEqual([
      expect.stringContaining('no NVIDIA driver'),
      'The breakpoint at k.cu:2 was not hit: GPU debugging is off.',
    ]);
  });
});

test.each([
  [{ kind: 'sass', arch: 80 }, [80, 86, 89]],
  [{ kind: 'ptx', arch: 86 }, [86, 89, 90, 100, 103, 120]],
  [{ kind: 'ptx', arch: 90, variant: 'a' }, [90]],
  [{ kind: 'ptx', arch: 100, variant: 'f' }, [100, 103]],
])('%j runs on %j', (image, archs) => {
  expect([75, 80, 86, 89, 90, 100, 103, 120].filter((arch) => runsOn(image, arch))).toEqual(archs);
});

const ran = (kernel) => ({ kernel });
const failed = (kernel, failure = 'too many threads') => ({ kernel, failure });
test.each([
  ['launch-failed', 'k', [ran('other(int*)'), failed('k<4>(int*)')]],
  ['not-reached', 'k', [failed('k'), ran('void ns::k<4>(int*)')]],
  ['never-ran', 'k', [ran('other'), failed('third')]],
  ['never-ran', undefined, []],
  ['not-reached', undefined, [ran('caller')]],
  ['not-reached', 'k', undefined],
])('%s: in kernel %s, after %j', (name, kernel, launches) => {
  const breakpoint = { place: parsePlace('k.cu:2'), wasBound: true };
  const evidence = { breakpoint, inDeviceCode: true, inProgram: true, gpus: [], sourceChanged: false };
  expect(causeAfterRun({ ...evidence, kernel, launches }).name).toBe(name);
});
