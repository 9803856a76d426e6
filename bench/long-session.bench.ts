import { buildHostProgram, lineOf } from '../test/support/files';
import { expect, report, test } from './support';
import { timeSteps } from './support/steps';

/** What the page and the main process hold after a full collection. */
async function heapsMb({ app, page }) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('HeapProfiler.collectGarbage');
  const { usedSize, embedderHeapUsedSize } = await devtools.send('Runtime.getHeapUsage');
  const main = await app.evaluate(() => {
    process.getBuiltinModule('v8').setFlagsFromString('--expose-gc');
    process.getBuiltinModule('vm').runInNewContext('gc')();
    return process.memoryUsage().heapUsed;
  });
  return (usedSize + embedderHeapUsedSize + main) / 1e6;
}

test('2,000 steps', async ({ machine }) => {
  test.setTimeout(900_000);
  const window = await machine.window(['--args', buildHostProgram('host.cpp'), 'count']);
  await window.until('ready');
  await window.console(`tbreak host.cpp:${lineOf('host.cpp', 'count')}`);
  await window.step('F5');
  await timeSteps(window, 300);
  await window.idle();
  const baseline = await heapsMb(window);
  expect(await timeSteps(window, 2000)).toHaveLength(2000);
  await window.idle();
  report({
    name: 'heaps after 2,000 more steps',
    measured: await heapsMb(window),
    baseline,
    unit: 'MB',
    target: { timesBaseline: 1.1 },
  });
});
