import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { casePath, root } from '../test/support/files';
import { expect, median, medianMs, report, test, timeMs, treeMemoryMb } from './support';
import { timeSteps } from './support/steps';

const STEPS = 9;
/** Long enough for the sweep to have begun again after a step. */
const SWEEP_REST_MS = 900;

/** From Enter in the Across panel until every value is painted. */
async function timeSweep(window, expression, extent) {
  const across = window.panel('across');
  await across.getByRole('searchbox').fill('');
  await across.getByLabel('Threads to read').selectOption(extent);
  await across.getByRole('searchbox').fill(expression);
  const outcome = await across.evaluate(async (panel) => {
    const state = () => ({ ...panel.querySelector('[data-read]')?.dataset });
    const start = performance.now();
    panel.querySelector('input').dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', bubbles: true }));
    await new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        const { read, total } = state();
        if (!read || read !== total) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(resolve));
      });
      observer.observe(panel, { subtree: true, childList: true, attributeFilter: ['data-read'] });
    });
    return { ms: performance.now() - start, total: Number(state().total) };
  });
  await expect(across.locator('.thread-legend')).toContainText('max');
  return outcome;
}

/** Switches to each thread of a block and reads, waiting for each answer. */
const oneAtATime = (gdb, block, expression) =>
  timeMs(async () => {
    for (let thread = 0; thread < 1024; thread++) {
      await gdb.send(`-cuda-focus-switch block ${block} thread (${thread},0,0)`);
      await gdb.send(`-data-evaluate-expression ${expression}`).catch(() => {});
    }
  });

/** `byBlock` is what bare cuda-gdb takes for the first expression in 1,024 threads. */
async function reportValues(window, where, [first, ...further], byBlock) {
  const inWarp = [];
  while (inWarp.length < 3) inWarp.push((await timeSweep(window, first, 'warp')).ms);
  report({ name: `one value in a warp, ${where}`, measured: median(inWarp), target: { atMost: 50 } });
  const { ms: measured } = await timeSweep(window, first, 'block');
  report({ name: `one value in 1,024 threads, ${where}`, measured, baseline: byBlock, target: { timesFaster: 3 } });

  const { ms, total } = await timeSweep(window, first, 'all');
  const baseline = (byBlock / 1024) * total;
  const note = `${total} threads; the baseline is scaled up from 1,024`;
  report({ name: `the first value in all threads, ${where}`, measured: ms, baseline, target: { atMost: 8000 }, note });
  const times = [];
  for (const expression of further) times.push((await timeSweep(window, expression, 'all')).ms);
  report({
    name: `a further value in all threads, ${where}`,
    measured: median(times),
    baseline,
    target: { atMost: 500 },
    note: further.map((expression, at) => `${expression}: ${Math.round(times[at])}`).join('; '),
  });
  const memory = treeMemoryMb(window.app.process().pid, { without: /gdb/ });
  report({
    name: `memory of the app with a full GPU, ${where}`,
    measured: memory,
    unit: 'MB',
    target: { atMost: 900 },
  });
}

test('values in a full GPU, live', async ({ gpu, bare }) => {
  const program = await gpu.build('full_gpu.cu');
  const gdb = await bare();
  const { CudaFocus } = await gdb.launch(program, { location: 'full_gpu.cu:13' });
  const byBlock = await oneAtATime(gdb, CudaFocus.blockIdx, 'value');
  await gdb.send('-break-delete');
  await gdb.send('-data-disassemble -s $pc -e $pc+1 -- 0').catch(() => {});
  const bareSteps = await gdb.timeSteps(STEPS, SWEEP_REST_MS);
  await gdb.close();

  const window = await gpu.window(['--args', program]);
  await window.until('ready');
  await window.console('tbreak full_gpu.cu:13');
  await window.page.keyboard.press('F5');
  await window.until('stopped');
  await window.idle();
  await reportValues(window, 'live', ['value', 'i', 'data[i]', 'i % 7 == 3 && value > 9', 'factor * value'], byBlock);
  const steps = await timeSteps(window, STEPS, SWEEP_REST_MS);
  await expect(window.panel('across').getByRole('progressbar')).toBeVisible();
  await window.screenshot('slow-repeat');
  report({
    name: 'step pressed while all threads are being read',
    measured: median(steps),
    baseline: median(bareSteps),
    target: { timesBaseline: 1.25 },
    note: `each: ${steps.map(Math.round).join(' ')}`,
  });
});

test('values in a full GPU, in a dump', async ({ machine, bare, fullDump }) => {
  const gdb = await bare();
  await gdb.openDump(fullDump);
  const byBlock = await oneAtATime(gdb, '(2,0,0)', 'square');
  await gdb.close();

  const baseline = await medianMs(3, async () => {
    const opener = await bare();
    await opener.openDump(fullDump);
    await opener.close();
  });
  const command = [join(root, 'dist/cli/warplens.cjs'), 'values', fullDump, '--all', '--expr', 'square'];
  const measured = await medianMs(3, () => execFileSync(process.execPath, command, { maxBuffer: 2 ** 28 }));
  report({ name: 'values --all on the dump, whole command', measured, baseline, target: { timesBaseline: 1 } });

  const window = await machine.window(['demo']);
  await window.until('stopped');
  const sourceFolders = [dirname(casePath('frozen.cu'))];
  await window.call('session.start', { target: { kind: 'dump', path: fullDump, sourceFolders } });
  await expect(window.panel('map').locator('[data-resident="final"]')).toContainText(/\d{3},\d{3}/, {
    timeout: 60_000,
  });
  await window.idle();
  const expressions = ['square', 'id', 'id * 0.5f', 'square % 7 == 3 && id > 9', '(long)id << 40', 'flag + id'];
  await reportValues(window, 'dump', expressions, byBlock);
  await window.screenshot('full-dump-values');
});
