import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { parsePlace } from '../common/breakpoint-text';
import { addBreakpoint } from '../protocol/breakpoints';
import { residentThreads } from '../protocol/resident-threads';
import { stackFrames } from '../protocol/session';
import { sweepThreads } from '../protocol/sweep';
import { relay } from '../test/support/sshd';
import { expect, median, medianMs, report, test, timeMs } from './support';
import { timeSteps } from './support/steps';

const ROUND_TRIP_MS = 50;
const REST_MS = 350;

/** The target is three round trips more than the same thing takes locally. */
function reportRoundTrips(name, local, remote) {
  const note = `${((remote - local) / ROUND_TRIP_MS).toFixed(1)} round trips more than the baseline, which is local`;
  const target = { atMost: local + 3 * ROUND_TRIP_MS };
  report({ name: `${name}, ${ROUND_TRIP_MS} ms away`, measured: remote, baseline: local, target, note });
}

test('to a Triton kernel’s breakpoint', async ({ gpu }) => {
  const program = gpu.source('triton_add.py');
  const alone = () => promisify(execFile)('python3', [program]);
  // The first run fills Triton's cache and the system's.
  await alone();
  const baseline = await timeMs(alone);
  const engine = gpu.engine();
  const measured = await timeMs(async () => {
    await engine.open({ kind: 'launch', program });
    await engine.call(addBreakpoint, { place: parsePlace('triton_add.py:13') });
    await engine.go();
  });
  expect(engine.state.selection.frame.line).toBe(13);
  report({ name: 'triton_add.py to its kernel breakpoint', measured, baseline, target: { timesBaseline: 1.25 } });
});

test('a step on a distant machine', async ({ gpu }) => {
  const program = await gpu.build('tour.cu');
  const stopped = async (machine) => {
    const window = await gpu.window([...machine, '--args', program]);
    await window.until('ready');
    await window.console('tbreak tour.cu:29');
    await window.step('F5');
    return window;
  };
  const times = [];
  for (const window of await Promise.all([stopped([]), stopped(['--via', relay(ROUND_TRIP_MS)])]))
    times.push(median((await timeSteps(window, 6, REST_MS)).slice(1)));
  reportRoundTrips('step to painted source and variables', ...times);
});

test('a value across a warp on a distant machine', async ({ gpu }) => {
  const program = await gpu.build('tour.cu');
  const stopped = async (connection) => {
    const engine = await gpu.engine().open({ kind: 'launch', program, connection });
    await engine.call(addBreakpoint, { place: parsePlace('tour.cu:37') });
    await engine.go();
    return engine;
  };
  const expressions = ['row', 'col', 'row+col', 'sum', 'threadIdx.x'];
  const times = [];
  for (const engine of await Promise.all([stopped(), stopped({ kind: 'prefix', command: relay(ROUND_TRIP_MS) })])) {
    const { id, thread } = engine.state.stop;
    const sweep = (run) =>
      engine.call(sweepThreads, { ...engine.here(), expression: expressions[run], extent: { kind: 'warp', thread } });
    // The window asks for these at each stop.
    await engine.call(stackFrames, { stop: id, thread });
    await engine.call(residentThreads, { stop: id });
    const first = await timeMs(() => sweep(0));
    times.push([first, await medianMs(expressions.length - 1, (run) => sweep(run + 1))]);
  }
  const [local, remote] = times;
  reportRoundTrips('first value across a warp after all threads are listed', local[0], remote[0]);
  reportRoundTrips('value across a warp', local[1], remote[1]);
});
