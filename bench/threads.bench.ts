import { dirname } from 'node:path';
import { tableRows } from '../gdbmi/replies';
import { casePath } from '../test/support/files';
import { report, test, timeMs } from './support';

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

async function reportPanning(window, where) {
  const measured = await framesPerSecond(window);
  report({ name: `pan and zoom of the map, ${where}`, measured, unit: 'frames/s', target: { atLeast: 59 } });
}

test('a full GPU, live', async ({ gpu, bare }) => {
  const program = await gpu.build('full_gpu.cu');
  const gdb = await bare();
  await gdb.launch(program, { location: 'full_gpu.cu:13' });
  const sms = tableRows((await gdb.send('-cuda-info-sms')).fields);
  const slots = (mask) => [...BigInt(mask).toString(2)].reverse().flatMap((bit, slot) => (bit === '1' ? slot : []));
  const byWarp = await timeMs(async () => {
    for (const { sm, active_warps_mask } of sms)
      for (const slot of slots(active_warps_mask)) await gdb.send(`-cuda-info-lanes device 0 sm ${sm} warp ${slot}`);
  });
  await gdb.close();

  const window = await gpu.window(['--args', program]);
  await window.until('ready');
  await window.console('tbreak full_gpu.cu:13');
  const { first, final } = await timeMap(window, () => window.page.keyboard.press('F5'));
  const note = `${Math.round(final)} ms with barriers resolved, for which cuda-gdb disassembles the kernel once`;
  report({ name: 'map and line groups, live', measured: first, baseline: byWarp, target: { timesFaster: 10 }, note });
  await window.screenshot('full-gpu');
  await reportPanning(window, 'live');
});

test('a full GPU, in a dump', async ({ machine, bare, fullDump }) => {
  const gdb = await bare();
  await gdb.openDump(fullDump);
  const tables = await timeMs(async () => {
    for (const table of ['kernels', 'warps kernel 0', 'threads']) await gdb.send(`-cuda-info-${table}`);
  });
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
  await reportPanning(window, 'dump');
});
