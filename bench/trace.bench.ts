import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { collectFindings } from '../protocol/findings';
import { shownTrace, timeRun } from '../protocol/trace';
import { temporaryFolder } from '../test/support/files';
import { buildDriverClient } from '../test/support/stand-in';
import { expect, median, medianMs, report, test, timeMs, treeMemoryMb } from './support';

const LAUNCHES = 100_000;
const args = ['many', String(LAUNCHES)];
/** One run under the debugger takes several seconds. */
const RUNS = Number(process.env.WARPLENS_BENCH_RUNS ?? 1);

test('the full log under the debugger', async ({ gpu, bare }) => {
  const program = await gpu.build('faults.cu');
  const [baselines, traced] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    const gdb = await bare();
    baselines.push(await timeMs(() => gdb.launch(program, { args })));
    const engine = await gpu.engine().open({ kind: 'launch', program, args });
    traced.push(await timeMs(() => engine.go().then(() => engine.call(collectFindings, undefined))));
    expect(engine.latest(shownTrace)).toMatchObject({ origin: 'debugged', launches: LAUNCHES + 1, warnings: [] });
  }
  report({
    name: 'Log 100,000 launches under the debugger',
    measured: median(traced),
    baseline: median(baselines),
    target: { timesBaseline: 1.15 },
    note: 'until the log is read and diagnosed; the baseline is bare cuda-gdb with no events',
  });
});

test('a timing run', async ({ gpu }) => {
  const program = await gpu.build('faults.cu');
  const engine = await gpu.engine().open({ kind: 'launch', program, args });
  const baseline = await medianMs(3, () => execFileSync(program, args));
  const measured = await medianMs(3, () => engine.call(timeRun, undefined));
  expect(engine.latest(shownTrace)).toMatchObject({ origin: 'timed', launches: LAUNCHES + 1, warnings: [] });
  report({
    name: 'Time 100,000 launches with CUPTI',
    measured,
    baseline,
    target: { timesBaseline: 2 },
    note: 'until the trace is on show; the baseline is the plain run',
  });
});

/** The longest gap between two frames while `work` is done, and until the window has caught up. */
async function longestFrameMs(window, work) {
  await window.page.evaluate(() => {
    const frames = { longest: 0, last: performance.now() };
    globalThis.measuredFrames = frames;
    const tick = () => {
      frames.longest = Math.max(frames.longest, performance.now() - frames.last);
      frames.last = performance.now();
      if (globalThis.measuredFrames === frames) requestAnimationFrame(tick);
    };
    requestAnimationFrame(tick);
  });
  await work();
  await window.idle();
  return window.page.evaluate(() => globalThis.measuredFrames.longest);
}

test('a million calls in the window', async ({ machine }) => {
  const path = join(temporaryFolder(), 'million.wltrace');
  const traced = await machine.warplens(['trace', '--out', path, '--', buildDriverClient(), 'crowd', '200000']);
  expect(traced.stdout.slice(0, 2000) + traced.stdout.slice(-2000) + traced.stderr).toContain('1,000,000 launches');
  const window = await machine.window();
  const { page } = window;
  const memoryMb = () => treeMemoryMb(window.app.process().pid);
  await window.answerDialog(path);
  await window.idle();
  const before = memoryMb();
  const openMs = await timeMs(async () => {
    await window.command('Open Trace…');
    await page.getByText('1,000,000 launches').waitFor();
  });
  // Finding an element takes the page's own time, so that is done before frames are measured.
  const wheel = async (over, deltas) => {
    await over.hover();
    return longestFrameMs(window, async () => {
      for (const delta of deltas) await page.mouse.wheel(0, delta);
    });
  };
  const list = window.panel('launches').getByRole('grid');
  const frames = { scroll: await wheel(list, [...Array(20).fill(120), ...Array(20).fill(300_000)]) };
  await page.getByRole('searchbox').focus();
  frames.filter = await longestFrameMs(window, () => page.keyboard.type('scale client', { delay: 40 }));
  await expect(window.panel('launches')).toContainText('1,000,000 rows');
  await page.getByRole('button', { name: 'Timeline' }).click();
  await window.idle();
  frames.zoom = await wheel(window.panel('timeline').locator('canvas'), [
    ...Array(25).fill(-120),
    ...Array(25).fill(120),
  ]);
  for (const [action, measured] of Object.entries(frames))
    report({ name: `Longest frame, a million calls: ${action}`, measured, target: { atMost: 50 } });
  report({ name: 'Memory for a million calls', measured: memoryMb() - before, unit: 'MB', target: { atMost: 300 } });
  report({ name: 'Open a trace of a million calls', measured: openMs });
});
