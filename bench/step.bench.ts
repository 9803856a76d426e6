import { median, report, test } from './support';
import { timeSteps } from './support/steps';

/** About as fast as someone who reads each line. Idle work begins in between, and a step may have to wait for it. */
const REST_MS = 350;

for (const [name, location, count] of [
  ['tour.cu', 'tour.cu:29', 15],
  ['full_gpu.cu', 'full_gpu.cu:13', 15],
]) {
  test(`steps in ${name}`, async ({ gpu, bare }) => {
    const program = await gpu.build(name);
    const gdb = await bare();
    await gdb.launch(program, { location });
    await gdb.send('-break-delete');
    const baseline = await gdb.timeSteps(count, REST_MS);
    await gdb.close();

    const window = await gpu.window(['--args', program]);
    await window.until('ready');
    await window.console(`break ${location}`);
    await window.step('F5');
    await window.console('delete');
    const times = await timeSteps(window, count, REST_MS);
    const rounded = (values) => values.map(Math.round).join(' ');
    const note = `each: ${rounded(times)}; bare: ${rounded(baseline)}`;
    // The first bare step pays for disassembling the function, and is compared on its own.
    const [measured, bareMedian] = [times, baseline].map((values) => median(values.slice(1)));
    report({
      name: `step to painted source and variables, ${name}`,
      measured,
      baseline: bareMedian,
      target: { timesBaseline: 1.25 },
      note,
    });
    report({ name: `first step, ${name}`, measured: times[0], baseline: baseline[0], target: { timesBaseline: 1 } });
  });
}
