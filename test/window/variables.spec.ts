import { buildHostProgram, lineOf } from '../support/files';
import { expect, test } from '../support/window';

test('variables expand, mark changes and are edited; watches and the layout survive a restart', async ({ open }) => {
  const program = buildHostProgram('host.cpp');
  const window = await open(['--args', program, 'values']);
  const { page } = window;
  await window.until('ready');
  await window.console(`tbreak host.cpp:${lineOf('host.cpp', 'inner')}`);
  await window.step('F5');
  const variables = window.panel('variables');
  await expect(window.variable('count').first().locator('.value')).toHaveText('2');
  await expect(window.variable('small')).toContainText('{1, 2, 3}');

  await window.step('F10');
  await expect(variables.locator('.changed')).toHaveText(['3']);
  await window.variable('count').first().locator('.value').dblclick();
  await page.getByLabel('New value of count').fill('40 + 2');
  await page.keyboard.press('Enter');
  await expect(window.variable('count').first().locator('.value')).toHaveText('42');
  await window.variable('alias').locator('.variable-name').click();
  await expect(window.variable('[2]').locator('.value')).toHaveText('3');
  await window.screenshot('variables');

  await page.getByRole('tab', { name: 'Watch' }).click();
  for (const expression of ['count * 2', 'nonsense', 'count = 0']) {
    await page.getByLabel('Expression to watch').fill(expression);
    await page.keyboard.press('Enter');
  }
  const watch = window.panel('watch');
  await expect(watch.getByRole('row')).toHaveText([/84/, /No symbol "nonsense"/, /would change the program/]);
  await window.console('set var count = 5');
  await expect(watch.getByRole('row').first()).toContainText('10');
  await window.console('up');
  await expect(window.panel('stack').locator('[aria-current]')).toContainText('main');
  await window.screenshot('watch');
  await window.close();

  const again = await open(['--args', program, 'values'], { config: window.config });
  await again.until('ready');
  await expect(again.panel('watch').getByRole('row')).toHaveText(['count * 2', 'nonsense', 'count = 0']);
  const prompt = again.page.getByLabel('cuda-gdb command');
  await prompt.press('ArrowUp');
  await expect(prompt).toHaveValue('up');
  await prompt.fill('info cuda ker');
  await prompt.press('Tab');
  await expect(prompt).toHaveValue('info cuda kernels ');
});

test('the focus bar, the lists and the console move one focus, and every panel follows', async ({ open }) => {
  const window = await open(['demo']);
  const { page } = window;
  await window.until('stopped');
  const bar = page.getByRole('group', { name: 'Focus' });
  const [block, thread] = ['Block', 'Thread'].map((name) => bar.getByRole('textbox', { name }));
  const square = window.variable('square').locator('.value');
  await window.focusOn({ Block: '3', Thread: '(10,0,0)' });
  await window
    .panel('stack')
    .getByRole('row', { name: /reduce/ })
    .click();
  await expect(square).toHaveText('100');
  await expect(bar.getByLabel('Lane', { exact: true })).toHaveText('10');

  await window.focusOn({ Thread: '500' });
  await expect(
    page.getByRole('alert').filter({ hasText: 'outside the block, whose size is 128 × 1 × 1' }),
  ).toBeVisible();
  await expect(thread).toHaveValue('10,0,0');
  await page.getByRole('button', { name: 'Dismiss' }).click();

  await bar.getByRole('button', { name: 'Next Warp' }).click();
  await expect(thread).toHaveValue('42,0,0');
  await expect(square).toHaveText('1764');
  await page.keyboard.press('Alt+,');
  await expect(thread).toHaveValue('41,0,0');
  await window.console('cuda block 5 thread 66');
  await expect(block).toHaveValue('5,0,0');
  await expect(thread).toHaveValue('66,0,0');

  await page.getByRole('tab', { name: 'Focus' }).click();
  await expect(window.panel('focus').getByRole('row').nth(1)).toContainText('16 divergent');
  const waiter = window.panel('focus').getByRole('row').nth(2);
  await expect(waiter).toHaveText(/\(64,0,0\) at a barrier\s*frozen.cu:38$/);
  await window.screenshot('focus');
  await window.panel('focus').getByRole('row').nth(1).click();
  await window.panel('focus').getByRole('button', { name: 'Lanes' }).click();
  await window
    .panel('focus')
    .getByRole('row', { name: /\(34,0,0\)/ })
    .click();
  await expect(square).toHaveText('1156');
});
