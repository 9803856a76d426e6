import { dirname } from 'node:path';
import { tableRows } from '../gdbmi/replies';
import { casePath } from '../test/support/files';
import { expect, median, report, test, timeMs, treeMemoryMb } from './support';
import { timeSteps } from './support/steps';

/** Also reads a value in every resident thread, which takes half a minute. */
const LONG = process.env.WARPLENS_BENCH_LONG === '1';
const SAMPLE_MS = 1500;
const STEPS = 9;
/** Long enough for the sweep to have begun again after a step. */
const SWEEP_REST_MS = 900;

/** From the stop that `start` leads to, until the map and its line groups are painted: first, and with nothing left to resolve. */
async function timeMap(window, start) {
  await window.page.evaluate(() => {
    const times = {};
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
    let left = false;
    globalThis.mapTimes = new Promise((resolve) => {
      const observer = new MutationObserver(async () => {
        const stopped = document.querySelector('.status-bar [data-status="stopped"]');
        left ||= !stopped;
        if (!left || !stopped) return;
        times.stop ??= performance.now();
        const resident = document.querySelector('[data-resident]')?.getAttribute('data-resident');
        if (resident === 'provisional' || resident === 'final') times.first ??= painted();
        if (resident !== 'final') return;
        observer.disconnect();
        const [first, final] = await Promise.all([times.first, painted()]);
        resolve({ first: first - times.stop, final: final - times.stop });
      });
      left = !document.querySelector('.status-bar [data-status="stopped"]');
      observer.observe(document.body, {
        subtree: true,
        childList: true,
        attributeFilter: ['data-status', 'data-resident'],
      });
    });
  });
  await start();
  const times = await window.page.evaluate(() => globalThis.mapTimes);
  await window.idle();
  return times;
}

/** From Enter in the Across panel until every value is painted, or `limitMs` has passed. */
async function timeSweep(window, expression, extent, limitMs = 600_000) {
  const across = window.panel('across');
  await across.getByRole('searchbox').fill('');
  await across.getByLabel('Threads to read').selectOption(extent);
  await across.getByRole('searchbox').fill(expression);
  const outcome = await across.evaluate(async (panel, limitMs) => {
    const state = () => ({ ...panel.querySelector('[data-read]')?.dataset });
    const start = performance.now();
    panel.querySelector('input').dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', bubbles: true }));
    await new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        const { read, total } = state();
        if (!read || (read !== total && performance.now() - start < limitMs)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(resolve));
      });
      observer.observe(panel, { subtree: true, childList: true, attributeFilter: ['data-read'] });
    });
    return { ms: performance.now() - start, read: Number(state().read), total: Number(state().total) };
  }, limitMs);
  await expect(across.locator('.thread-legend')).toContainText('max');
  await across.getByRole('searchbox').fill('');
  return outcome;
}

/** Zooms in and out about a moving point, which pans too, once in every frame. */
const framesPerSecond = (window) =>
  window
    .panel('map')
    .getByRole('application')
    .evaluate(async (canvas) => {
      const { left, top, width, height } = canvas.getBoundingClientRect();
      const frames = 90;
      const start = await new Promise(requestAnimationFrame);
      let end = start;
      for (let frame = 0; frame < frames; frame++) {
        const [clientX, clientY] = [left + width * (0.5 + 0.2 * Math.sin(frame / 9)), top + height / 2];
        canvas.dispatchEvent(
          new WheelEvent('wheel', { clientX, clientY, deltaY: frame < frames / 2 ? -28 : 28, bubbles: true }),
        );
        end = await new Promise(requestAnimationFrame);
      }
      return Math.round((1000 * frames) / (end - start));
    });

/** Switches to each thread of a block and reads, waiting for each answer. */
const oneAtATime = (gdb, block, expression) =>
  timeMs(async () => {
    for (let thread = 0; thread < 1024; thread++) {
      await gdb.send(`-cuda-focus-switch block ${block} thread (${thread},0,0)`);
      await gdb.send(`-data-evaluate-expression ${expression}`).catch(() => {});
    }
  });

async function reportValues(window, where, expression, baseline) {
  const timeThrice = async (extent) => {
    const times = [];
    while (times.length < 3) times.push((await timeSweep(window, expression, extent)).ms);
    return times;
  };
  report({ name: `one value in a warp, ${where}`, measured: median(await timeThrice('warp')), target: { atMost: 50 } });
  // cuda-gdb keeps the registers that it has fetched, so only the first reading compares with the baseline.
  const [measured, ...again] = await timeThrice('block');
  const note = `${Math.round(median(again))} ms when read again`;
  report({ name: `one value in 1,024 threads, ${where}`, measured, baseline, target: { timesFaster: 3 }, note });
  report({
    name: `pan and zoom of the map, ${where}`,
    measured: await framesPerSecond(window),
    unit: 'frames/s',
    target: { atLeast: 59 },
  });
}

async function reportAllThreads(window, where, expression, baseline) {
  const { ms, read, total } = await timeSweep(window, expression, 'all', LONG ? undefined : SAMPLE_MS);
  report({
    name: `one value in all resident threads, ${where}`,
    measured: ((ms / read) * total) / 1000,
    baseline: ((baseline / 1024) * total) / 1000,
    unit: 's',
    note: `${total} threads; the baseline is scaled up from 1,024${read < total ? `, and this from ${read}` : ''}`,
  });
  const measured = treeMemoryMb(window.app.process().pid, { without: /gdb/ });
  report({ name: `memory of the app with a full GPU, ${where}`, measured, unit: 'MB', target: { atMost: 900 } });
}

test('a full GPU, live', async ({ gpu, bare }) => {
  const program = await gpu.build('full_gpu.cu');
  const gdb = await bare();
  const { CudaFocus } = await gdb.launch(program, { location: 'full_gpu.cu:13' });
  const sms = tableRows((await gdb.send('-cuda-info-sms')).fields);
  const slots = (mask) => [...BigInt(mask).toString(2)].reverse().flatMap((bit, slot) => (bit === '1' ? slot : []));
  const byWarp = await timeMs(async () => {
    for (const { sm, active_warps_mask } of sms)
      for (const slot of slots(active_warps_mask)) await gdb.send(`-cuda-info-lanes device 0 sm ${sm} warp ${slot}`);
  });
  const byThread = await oneAtATime(gdb, CudaFocus.blockIdx, 'value');
  await gdb.send('-break-delete');
  await gdb.send('-data-disassemble -s $pc -e $pc+1 -- 0').catch(() => {});
  const bareSteps = await gdb.timeSteps(STEPS, SWEEP_REST_MS);
  await gdb.close();

  const window = await gpu.window(['--args', program]);
  await window.until('ready');
  await window.console('tbreak full_gpu.cu:13');
  const { first, final } = await timeMap(window, () => window.page.keyboard.press('F5'));
  const note = `${Math.round(final)} ms with barriers resolved, for which cuda-gdb disassembles the kernel once`;
  report({ name: 'map and line groups, live', measured: first, baseline: byWarp, target: { timesFaster: 10 }, note });
  await window.screenshot('full-gpu');
  await reportValues(window, 'live', 'value', byThread);
  await reportAllThreads(window, 'live', 'value', byThread);
  await window.panel('across').getByRole('searchbox').fill('value');
  await window.page.keyboard.press('Enter');
  await window.panel('across').locator('[data-read]').waitFor();
  const steps = await timeSteps(window, STEPS, SWEEP_REST_MS);
  await expect(window.panel('across').getByRole('progressbar')).toBeVisible();
  report({
    name: 'step pressed while all threads are being read',
    measured: median(steps),
    baseline: median(bareSteps),
    target: { timesBaseline: 1.25 },
    note: `each: ${steps.map(Math.round).join(' ')}`,
  });
});

test('a full GPU, in a dump', async ({ machine, bare, fullDump }) => {
  const gdb = await bare();
  await gdb.openDump(fullDump);
  const tables = await timeMs(async () => {
    for (const table of ['kernels', 'warps kernel 0', 'threads']) await gdb.send(`-cuda-info-${table}`);
  });
  const byThread = await oneAtATime(gdb, '(2,0,0)', 'square');
  await gdb.close();

  const window = await machine.window(['demo']);
  await window.until('stopped');
  const { first, final } = await timeMap(window, () =>
    window.call('session.start', {
      target: { kind: 'dump', path: fullDump, sourceFolders: [dirname(casePath('frozen.cu'))] },
    }),
  );
  const note = `${Math.round(final)} ms with callers, faults and barriers resolved, for which cuda-gdb disassembles two functions`;
  report({
    name: 'map and line groups, dump',
    measured: first,
    baseline: tables,
    target: { timesBaseline: 1.5 },
    note,
  });
  await window.screenshot('full-dump');
  await reportValues(window, 'dump', 'square', byThread);
  await reportAllThreads(window, 'dump', 'square', byThread);
});
