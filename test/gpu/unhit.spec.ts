import { addBreakpoint, parsePlace } from '../../protocol/breakpoints';
import { collectFindings } from '../../protocol/findings';
import { expect, test } from '../support/gpu';

async function run(gpu, program, places, args = []) {
  const engine = await gpu.engine().open({ kind: 'launch', program, args });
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

test('three builds', async ({ gpu }) => {
  const [release, older, ptx] = await Promise.all(
    ['-O3', '-g -G -gencode arch=compute_80,code=sm_80', '-g -G -gencode arch=compute_75,code=compute_75'].map(
      (flags) => gpu.build('tour.cu', flags.split(' ')),
    ),
  );
  const both = (cause) => ({
    before: [expect.stringMatching(cause)],
    status: 'exited',
    after: [expect.stringMatching(cause)],
  });
  expect.soft(await run(gpu, release, ['tour.cu:37'])).toEqual(both(/no device debug information/));
  expect.soft(await run(gpu, older, ['tour.cu:37'])).toEqual(both(/no code for this GPU/));

  const report = (program) => gpu.warplens(['report', '--json', '--break', 'tour.cu:37', '--', program]);
  expect.soft(await report(ptx)).toMatchObject({ code: 0, json: { findings: [] } });
  expect.soft(await report(release)).toMatchObject({
    code: 1,
    json: { findings: [{ kind: 'breakpoint-not-hit', advice: expect.stringContaining('-G') }] },
  });
});

test('a failed launch, a kernel that never ran and a line that was not reached', async ({ gpu }) => {
  const [faults, quiet] = await Promise.all([gpu.build('faults.cu'), gpu.build('quiet.cu')]);
  expect
    .soft((await run(gpu, faults, ['faults.cu:37', 'faults.cu:8'], ['bad-launch'])).after)
    .toEqual([
      'The breakpoint at faults.cu:37 was not hit: the launch of normalize failed, so it never ran.',
      'The breakpoint at faults.cu:8 was not hit: the line was not reached.',
    ]);
  expect
    .soft((await run(gpu, quiet, ['quiet.cu:6', 'quiet.cu:12'])).after)
    .toEqual([
      'The breakpoint at quiet.cu:6 was not hit: the line was not reached.',
      'The breakpoint at quiet.cu:12 was not hit: the kernel wrong_mask never ran.',
    ]);
});
