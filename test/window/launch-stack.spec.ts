import { join } from 'node:path';
import { look } from '../support/axe';
import { warplens } from '../support/cli';
import { lineOf, temporaryFolder } from '../support/files';
import { pythonEnvironment, pythonFixture, pythons } from '../support/python';
import { faultAt, rankAccount, recordingOf, saveRun } from '../support/saved-runs';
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

test('a finding’s card tells a compiled launch in a graph, and gives no line as the one when several fit', async ({
  open,
}) => {
  const at = (line) => ({ file: '/src/train.py', line });
  const site = (line) => ({
    location: at(line),
    stack: [{ ...at(line), function: '<b>step</b>', python: true, user: true }],
  });
  const members = [{ name: 'rows', type: 'int', value: '3' }];
  const launches = [
    {
      ...site(15),
      ...{ call: 9, number: 7, graph: true, node: 2, capture: site(10) },
      arguments: [{ name: 'matrix', type: 'Matrix', value: '{rows = 3}', members }],
      compiled: {
        generated: { file: '/cache/c5x.py', line: 80 },
        operations: [{ name: 'aten.index', location: at(4) }],
      },
    },
    {
      stack: [],
      arguments: [],
      candidates: 3,
      alternatives: [
        { ...site(20), count: 2 },
        { ...site(21), count: 1 },
      ],
    },
  ];
  const findings = launches.map((launch, line) => ({ ...faultAt(line + 1), launch }));
  const window = await open([saveRun(temporaryFolder(), [recordingOf([rankAccount(0, 1, { findings })])])]);
  const cards = window.panel('findings').locator('details');
  await expect(cards.first()).toContainText(/Launch 7, node 2.*matrix.*rows3.*c5x\.py:80.*aten\.index train\.py:4/);
  await expect(cards.first()).toContainText('Replayed from<b>step</b>train.py:15Captured from<b>step</b>train.py:10');
  await cards.last().locator('summary').click();
  await expect(cards.last()).toContainText(/One of 3 launches.*Perhaps launched from.*:20Or launched from.*:21/);
  await look(window, 'card');
});
