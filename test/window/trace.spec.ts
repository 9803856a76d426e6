import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import AxeBuilder from '@axe-core/playwright';
import { warplens } from '../support/cli';
import { lineOf, temporaryFolder } from '../support/files';
import { buildDriverClient, clientSource, tracerFixture } from '../support/stand-in';
import { expect, test } from '../support/window';

const place = (tag) => `client.c:${lineOf(clientSource, tag)}`;

async function show(window, id, title) {
  await window.page.getByRole('tab', { name: title }).click();
  await window.idle();
  return window.panel(id);
}

async function look(window, id) {
  const { violations } = await new AxeBuilder({ page: window.page })
    .setLegacyMode()
    .include(`[data-panel="${id}"]`)
    .analyze();
  expect(violations).toEqual([]);
  await window.screenshot(id);
}

test('the four panels tell the story of a run, which can be saved and opened again', async ({ open }) => {
  const window = await open(['--args', buildDriverClient(), 'mistakes', '5000']);
  const { page } = window;
  await window.until('ready');
  const launches = await show(window, 'launches', 'Launches');
  await window.command('Break at Launch…');
  await page.getByLabel('Number or name').fill('1');
  await page.keyboard.press('Enter');
  await expect(launches.getByRole('button', { name: 'Do not break at launch 1' })).toBeVisible();
  await expect(page.getByRole('dialog')).toBeHidden();
  await window.step('F5');
  await expect(window.statusText).toContainText('launch 1, scale, which never ran');
  await page.keyboard.press('F5');
  await window.until('exited');

  // The list follows the run to its end, and the first cause is one click away.
  await show(window, 'launches', 'Launches');
  await expect(launches.getByRole('row').last()).toContainText(/^5003scale.*0\.1, 4999/);
  await launches.getByRole('button', { name: 'First cause' }).click();
  const current = (panel) => panel.locator('[role="row"][aria-current]');
  await expect(current(launches)).toContainText('never ran: 2,048 threads in a block, and the limit is 1,024');
  const details = launches.getByRole('region', { name: 'Details of the call' });
  await expect(details).toContainText('cd cc cc 3d');
  await expect(details).toContainText(`allocation 0, 4,096 bytes from ${place('allocate')}`);
  await look(window, 'launches');
  await launches.getByRole('grid').press('ArrowDown');
  await expect(details).toContainText('the grid (0,1,1) is empty');

  const calls = await show(window, 'calls', 'API Calls');
  await expect(current(calls)).toContainText('the grid (0,1,1) is empty');
  await look(window, 'calls');
  await calls.getByRole('searchbox').fill('elapsed');
  await expect(calls.getByRole('row')).toHaveText([/nothing waited for the end event/]);
  await calls.getByRole('row').click({ position: { x: 100, y: 10 } });

  await calls.getByRole('button', { name: 'Show on the timeline' }).click();
  await window.idle();
  const timeline = window.panel('timeline');
  const canvas = timeline.locator('canvas');
  const readout = timeline.locator('[data-readout]');
  await expect(readout).toContainText('Host times under the debugger');
  await look(window, 'timeline');
  const zoomed = await readout.textContent();
  await canvas.press('s');
  await expect(readout).not.toHaveText(zoomed);
  await canvas.press('ArrowLeft');
  await expect(timeline.getByRole('region')).toContainText('cuEventRecord');

  const allocations = await show(window, 'allocations', 'Allocations');
  await expect(allocations.getByRole('row')).toHaveText([
    new RegExp(`0x70000000004,096.*held at exit.*${place('allocate')}`),
  ]);
  await expect(allocations).toContainText('3 GiB free of 4 GiB');
  await allocations.getByRole('button', { name: 'Show freed' }).click();
  await expect(allocations.getByRole('row')).toHaveCount(2);
  await look(window, 'allocations');

  const [saved, exported] = ['run.wltrace', 'run.json'].map((name) => join(temporaryFolder(), name));
  for (const [path, command] of [
    [saved, 'Save Trace…'],
    [exported, 'Export Trace for Perfetto…'],
  ]) {
    await window.answerDialog(path);
    await window.command(command);
    await expect(page.getByText(`Wrote ${path}`)).toBeVisible();
  }
  expect(JSON.parse(readFileSync(exported, 'utf8')).traceEvents.length).toBeGreaterThan(5000);
  await window.command('Time This Run');
  await expect(timeline).toContainText('A timing run of client mistakes 5000');
  await timeline.getByRole('button', { name: 'Back to the session' }).click();
  await expect(readout).toContainText('under the debugger');
  await window.close();

  const viewer = await open();
  await viewer.answerDialog(saved);
  await viewer.command('Open Trace…');
  await expect(viewer.panel('launches').getByRole('row').first()).toContainText(place('launch'));
  await viewer
    .panel('launches')
    .getByRole('button', { name: place('launch') })
    .first()
    .click();
  await expect(viewer.panel('source').locator('.view-lines')).toContainText('// launch');
  await viewer.screenshot('viewer');
  await viewer.page.getByRole('button', { name: 'Close', exact: true }).click();
  await expect(viewer.panel('launches')).toHaveCount(0);
});

test('a saved trace tells of a fault in a process that it does not list', async ({ open }) => {
  const saved = join(temporaryFolder(), 'run.wltrace');
  const steps = buildDriverClient([], tracerFixture('steps.c'));
  await warplens(['trace', '--out', saved, '--', steps, 'fork=1', 'fault', 'too-shared=0', 'too-large', 'launch=9']);
  const viewer = await open();
  await viewer.answerDialog(saved);
  await viewer.command('Open Trace…');
  await expect(viewer.panel('launches')).toContainText(/Process \d+: Launch 0, faulty, used an illegal address/);
  await expect(viewer.panel('launches').getByRole('row')).toHaveCount(11);
  await viewer.screenshot('other-process');
});
