import { parsePlace } from '../../common/breakpoint-text';
import { addBreakpoint } from '../../protocol/breakpoints';
import { collectFindings } from '../../protocol/findings';
import { expect, test } from '../support/gpu';

async function run(gpu, program, places, args = [], env = {}) {
  const engine = await gpu.engine({ env }).open({ kind: 'launch', program, args });
  for (const place of places) await engine.call(addBreakpoint, { place: parsePlace(place) });
  const summaries = async () =>
    (await engine.call(collectFindings, undefined))
      .filter(({ kind }) => ['breakpoint-not-hit', 'other'].includes(kind))
      .map(({ summary }) => summary);
  const before = await summaries();
  const { status } = await engine.go();
  const after = await summaries();
  await engine.close();
  return { before, status, after };
}

const threeBuilds = (gpu) =>
  Promise.all(
    ['-O3', '-g -G -gencode arch=compute_80,code=sm_80', '-g -G -gencode arch=compute_75,code=compute_75'].map(
      (flags) => gpu.build('tour.cu', flags.split(' ')),
    ),
  );

test('three builds', async ({ gpu }) => {
  const [release, older, ptx] = await threeBuilds(gpu);
  const both = (cause) => ({
    before: [expect.stringMatching(cause)],
    status: 'exited',
    after: [expect.stringMatching(cause)],
  });
  expect.soft(await run(gpu, release, ['tour.cu:37'])).toEqual(both(/no device debug information/));
  expect.soft(await run(gpu, older, ['tour.cu:37'])).toEqual(both(/no code for this GPU/));
  expect.soft(await run(gpu, ptx, ['tour.cu:37'])).toEqual({ before: [], status: 'stopped', after: [] });
});

test('on the command line', async ({ gpu }) => {
  const [release, , ptx] = await threeBuilds(gpu);
  const report = async (place, ...command) =>
    (await gpu.warplens(['report', '--json', '--break', place, '--', ...command])).json.findings.map(
      ({ summary }) => summary,
    );
  expect.soft(await report('tour.cu:37', release)).toEqual([expect.stringContaining('no device debug information')]);
  expect.soft(await report('tour.cu:37', ptx)).toEqual([]);
  expect
    .soft(await report('faults.cu:37', await gpu.build('faults.cu'), 'bad-launch'))
    .toContainEqual(expect.stringContaining('was not hit: the launch of normalize failed'));
});

test('a failed launch, a kernel that never ran and a line that was not reached', async ({ gpu }) => {
  const [faults, quiet] = await Promise.all([gpu.build('faults.cu'), gpu.build('quiet.cu')]);
  // The harder case: cuda-gdb's own events do not name the kernel of a failed launch.
  const env = { WARPLENS_TRACER: '0' };
  expect
    .soft((await run(gpu, faults, ['faults.cu:37', 'faults.cu:8'], ['bad-launch'], env)).after)
    .toEqual([
      'The breakpoint at faults.cu:37 was not hit: the launch of normalize failed, so it never ran.',
      'The breakpoint at faults.cu:8 was not hit: the line was not reached, or cuda-gdb ran past it while a launch failed.',
    ]);
  expect
    .soft((await run(gpu, quiet, ['quiet.cu:6', 'quiet.cu:12'], [], env)).after)
    .toEqual([
      'The breakpoint at quiet.cu:6 was not hit: the line was not reached.',
      'The breakpoint at quiet.cu:12 was not hit: the kernel wrong_mask never ran.',
    ]);
});
