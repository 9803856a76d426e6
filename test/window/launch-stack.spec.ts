import { join } from 'node:path';
import { look } from '../support/axe';
import { warplens } from '../support/cli';
import { lineOf, temporaryFolder } from '../support/files';
import { pythonEnvironment, pythonFixture, pythons } from '../support/python';
import { buildDriverClient, tracerFixture } from '../support/stand-in';
import { expect, test } from '../support/window';

const python = pythons.find(({ known }) => known)?.path;

test('a host thread shows its Python frames, which lead to their lines and select no frame', async ({ open }) => {
  test.skip(!python, 'needs CPython 3.10 to 3.14');
  const script = pythonFixture('waits.py');
  const window = await open(['--args', python, script, '6'], { env: pythonEnvironment() });
  await window.until('ready');
  await window.step('F5');
  const stack = window.panel('stack');
  await stack.getByRole('grid').press('Home');
  await expect(stack.getByRole('row')).toContainText([
    /^Python/,
    /^Läufer.steps\s*waits\.py:18/,
    /🙂\.py:201/,
    /^main/,
    /^<module>/,
    /^Native/,
  ]);
  await stack
    .getByRole('row')
    .nth(1)
    .click({ position: { x: 60, y: 10 } });
  await expect(window.page.locator('.source-panel')).toHaveAttribute('data-file', script);
  await expect(window.panel('source').locator('.line-linked')).toHaveCount(1);
  await look(window, 'stack-python', '[data-panel="stack"]');
  await expect(stack.locator('[aria-current]', { hasText: '.py' })).toHaveCount(0);
});

test('Launches lists the kernels of a graph, with their arguments and where each was captured', async ({ open }) => {
  const [source, saved] = [tracerFixture('graphs.c'), join(temporaryFolder(), 'run.wltrace')];
  await warplens(['trace', '--out', saved, '--', buildDriverClient([], source), 'fault']);
  const window = await open([saved]);
  const launches = window.panel('launches');
  await launches
    .getByRole('row')
    .filter({ hasText: '2 kernels: scale, faulty' })
    .click({ position: { x: 100, y: 10 } });
  const kernels = launches.getByRole('grid', { name: 'Kernels of the graph' });
  await expect(kernels.getByRole('row')).toHaveText([
    new RegExp(`^0scale.*graphs.c:${lineOf(source, 'capture one')}`),
    new RegExp(`^1faulty.*graphs.c:${lineOf(source, 'capture two')}`),
  ]);
  await kernels.press('Home');
  await expect(launches.getByRole('region', { name: 'Details of the call' })).toContainText(
    /allocation 0.*already freed.*0\.5/,
  );
  await kernels.getByRole('button').last().click();
  await expect(window.panel('source').locator('.view-lines')).toContainText('// capture two');
  await look(window, 'graph');
});
