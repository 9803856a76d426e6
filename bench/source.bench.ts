import { join } from 'node:path';
import { buildHostProgram, folderWith } from '../test/support/files';
import { median, report, test } from './support';
import { timeSteps } from './support/steps';

const STEPS = 30;
const REST_MS = 100;

/** Its `main` comes after that many lines of code. */
function programAfter(lines) {
  const filler = Array.from({ length: lines }, (_, at) => `static inline int f${at}(int x) { return x + ${at}; }\n`);
  const main = `int main(void) {\n  int sum = 0;\n${'  sum += 1;\n'.repeat(STEPS + 1)}  return 0;\n}\n`;
  return buildHostProgram(join(folderWith({ 'steps.c': filler.join('') + main }), 'steps.c'));
}

test('steps in a long file', async ({ machine }) => {
  const stepMs = async (lines) => {
    const window = await machine.window([programAfter(lines)]);
    await window.until('ready');
    await window.console('break main');
    await window.step('F5');
    const times = await timeSteps(window, STEPS, REST_MS);
    await window.close();
    return median(times);
  };
  const baseline = await stepMs(0);
  const measured = await stepMs(20_000);
  report({
    name: 'step in a file of 20,000 lines, beside a short one',
    measured,
    baseline,
    target: { timesBaseline: 1.25 },
  });
});
