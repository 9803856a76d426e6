import { join } from 'node:path';
import { _electron } from '@playwright/test';
import { root, temporaryFolder } from '../test/support/files';
import { electronPath } from '../test/support/window';
import { median, report, test, treeMemoryMb } from './support';

/** From starting the process to the frame after `selector` appears. */
async function timeToShow(entry, selector) {
  const env = { ...process.env, XDG_CONFIG_HOME: temporaryFolder() };
  const started = Date.now();
  const app = await _electron.launch({ executablePath: electronPath(), args: [join(root, entry)], env });
  const page = await app.firstWindow();
  await page.waitForFunction((wanted) => document.querySelector(wanted), selector);
  const shown = await page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(Date.now())))),
  );
  await app.close();
  return shown - started;
}

test('start-up', async () => {
  const times = { ours: [], empty: [] };
  for (let run = 0; run < 5; run++) {
    times.empty.push(await timeToShow('bench/support/empty-app/main.cjs', '.ready'));
    times.ours.push(await timeToShow('dist/main/app.cjs', '.start-action'));
  }
  report({
    name: 'start-up to the start page',
    measured: median(times.ours),
    baseline: median(times.empty),
    target: { timesBaseline: 2 },
  });
});

test('memory with the demo open', async ({ machine }) => {
  const window = await machine.window(['demo']);
  await window.until('stopped');
  const measured = treeMemoryMb(window.app.process().pid, { without: /cuda-gdb/ });
  report({
    name: 'memory with the demo open',
    measured,
    unit: 'MB',
    target: { atMost: 500 },
    note: 'without cuda-gdb',
  });
});
