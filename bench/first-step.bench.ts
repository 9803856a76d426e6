import { setTimeout as delay } from 'node:timers/promises';
import { prepareStep } from '../protocol/disassembly';
import { median, report, test, timeMs } from './support';

const RUNS = process.env.WARPLENS_BENCH_LONG ? 7 : 2;
const LOCATION = 'tour.cu:34';

test('the first step in a kernel', async ({ gpu, bare }) => {
  const program = await gpu.build('tour.cu');
  const bareStep = async () => {
    const gdb = await bare();
    await gdb.launch(program, { location: LOCATION });
    await gdb.send('-break-delete');
    return timeMs(() => gdb.run('-exec-next')).finally(() => gdb.close());
  };
  /** `wait` is given the idle work, as the window starts it. */
  const step = async (wait) => {
    const engine = await gpu.engine().open({ kind: 'launch', program });
    await engine.session.gdb.send(`-break-insert -t -f ${LOCATION}`);
    const { stop } = await engine.go();
    await wait(engine.call(prepareStep, { stop: stop.id }).catch(() => {}));
    return timeMs(() => engine.go('over')).finally(() => engine.close());
  };
  const times = { bare: [], idle: [], atOnce: [] };
  for (let run = 0; run < RUNS; run++) {
    times.bare.push(await bareStep());
    times.idle.push(await step((work) => work));
    times.atOnce.push(await step(() => delay(20)));
  }
  const baseline = median(times.bare);
  report({ name: 'first step after a pause', measured: median(times.idle), baseline, target: { timesFaster: 3 } });
  report({
    name: 'first step just as disassembling begins',
    measured: median(times.atOnce),
    baseline,
    target: { timesBaseline: 1 },
  });
});
