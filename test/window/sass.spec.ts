import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { AxeBuilder } from '@axe-core/playwright';
import { fakeSanitizer } from '../support/fake-machine';
import { buildHostProgram, casePath, dumpPath, folderWith, temporaryFolder } from '../support/files';
import { expect, test } from '../support/window';

const violations = async ({ page }, part) =>
  (await new AxeBuilder({ page }).setLegacyMode().include(part).analyze()).violations;
const row = (panel, text) => panel.getByRole('row').filter({ hasText: text });

test('an optimised dump is read in SASS and registers', async ({ open }) => {
  const window = await open(['--source', dirname(casePath('faults.cu')), dumpPath('out-of-bounds-light')]);
  await window.until('stopped');
  await window.command('Show SASS');
  await window.command('Show Registers');
  const [sass, registers] = [window.panel('disassembly'), window.panel('registers')];
  await expect(row(sass, 'faulted')).toHaveText(/\+0x0130\s*LDG.E\s*R5, desc\[UR4\]\[R4.64\]/);
  await expect(sass.locator('[aria-current]')).toHaveText(/STG.E.*stands here/);
  await expect(row(sass, 'faults.cu:8').last()).toContainText('return in[index]');

  await registers.getByLabel('Filter registers').fill('R5 R7 P0');
  await expect(row(registers, 'R5')).toContainText('0x42c00000');
  await expect(row(registers, /^P0/)).toContainText('false');
  await registers.getByLabel('Register format').selectOption('Half pairs');
  await expect(row(registers, 'R5')).toContainText('0, 3.375');
  await registers.getByLabel('Register format').selectOption('Integer');
  await row(registers, 'R5').click({ button: 'right' });
  await window.page.getByRole('menuitem', { name: 'View as float' }).click();
  await expect(row(registers, 'R5')).toHaveText('R596Float');
  await row(registers, 'R7').click();
  await expect(row(registers, /^lane 1\s*609/)).toBeVisible();
  await window.screenshot('sass');
  await row(registers, /^lane 1\s*609/).click();
  await expect(row(registers, 'R7')).toHaveText('R7609');
  expect(await violations(window, '[data-panel="disassembly"], [data-panel="registers"]')).toEqual([]);
});

test('host code is stepped by instruction, with a breakpoint, and changes are marked', async ({ open }) => {
  const source = 'int main() {\n  int sum = 0;\n  for (int i = 7; i < 99; i++) sum += i;\n  return 0;\n}\n';
  const program = buildHostProgram(join(folderWith({ 'a.c': source }), 'a.c'));
  const window = await open([program], { env: fakeSanitizer({ sample: 'memcheck-out-of-bounds' }) });
  await window.until('ready');
  await window.command('Show Console');
  await window.panel('console').getByRole('textbox').fill('tbreak main');
  await window.page.keyboard.press('Enter');
  await window.idle();
  await window.step('F5');
  await window.command('Show Registers');
  await window.command('Show SASS');
  const [sass, registers] = [window.panel('disassembly'), window.panel('registers')];
  const current = sass.locator('[aria-current]');
  await registers.getByLabel('Filter registers').fill('rip pc');
  await expect(registers.locator('.value')).toHaveCount(1);
  await expect(registers.locator('.changed')).toHaveCount(0);
  const first = await current.textContent();
  await window.step('Alt+F11');
  await expect(current).not.toHaveText(first);
  await expect(registers.locator('.changed')).toHaveCount(1);

  await sass.getByRole('button', { name: /^→/ }).first().click();
  const [offset] = /\+0x[0-9a-f]{4}/.exec(await current.textContent());
  await expect(current).not.toContainText('runs next');
  await sass.getByRole('button', { name: `Breakpoint at ${offset}` }).click();
  await window.idle();
  await window.step('F5');
  await expect(row(sass, 'runs next')).toContainText(offset);
  await expect(row(sass, 'runs next').locator('[aria-pressed="true"]')).toBeVisible();
  await window.screenshot('host-code');

  await window.command('Run Under compute-sanitizer: memcheck');
  await expect(window.panel('sanitizer').getByRole('status')).toHaveText('memcheck has one finding.');
  await window.screenshot('sanitizer');
  expect(await violations(window, '[data-panel="disassembly"], [data-panel="sanitizer"]')).toEqual([]);
});

test('the doctor is on the start page and beside a failure, and a bug report is shown before it is saved', async ({
  open,
}) => {
  const window = await open(['--debugger', '/no/such/cuda-gdb', '/bin/true'], { env: { SOME_TOKEN: 'such/cuda' } });
  await window.until('failed');
  await window.page.getByRole('button', { name: 'Doctor' }).click();
  const dialog = window.page.getByRole('dialog');
  await expect(dialog.getByRole('listitem').first()).toHaveText(/Problem.*does not exist.*Install/s);
  await dialog.getByRole('button', { name: 'Bug report…' }).click();
  const text = dialog.getByRole('textbox');
  await expect(text).toHaveValue(/Problem: The debugger \/no\/‹\$SOME_TOKEN›-gdb does not exist/);
  await window.screenshot('bug-report');
  await text.fill('What is left');
  const path = join(temporaryFolder(), 'report.txt');
  await window.answerDialog(path);
  await dialog.getByRole('button', { name: 'Save…' }).click();
  await expect(dialog).toBeHidden();
  expect(readFileSync(path, 'utf8')).toBe('What is left');

  await window.page.getByRole('button', { name: 'Start page' }).click();
  await window.page.getByRole('button', { name: /^Doctor/ }).click();
  await expect(dialog.getByRole('listitem').first()).toHaveText(/OK\s*cuda-gdb.*in use/);
  await window.screenshot('doctor');
  expect(await violations(window, 'dialog')).toEqual([]);
});

test('instructions stand in for a missing source', async ({ open }) => {
  const window = await open([dumpPath('out-of-bounds')]);
  await window.until('stopped');
  await expect(row(window.panel('source'), 'faulted')).toContainText('LD.E');
  await window.screenshot('missing-source');
});

test('that GPU debugging is off stays on view after a clean exit', async ({ open }) => {
  const window = await open(['--args', '/bin/echo', 'Could not find CUDA Debugger back-end.']);
  await window.until('ready');
  await window.page.keyboard.press('F5');
  await window.until('exited');
  const banner = window.page.getByRole('region', { name: 'What went wrong' });
  await expect(banner).toContainText(/GPU debugging is off.*libcudadebugger.*cuda-gdb 1/);
  await window.screenshot('debugging-off');
  await banner.getByRole('button', { name: 'Run the doctor' }).click();
  await expect(window.page.getByRole('dialog', { name: 'Doctor' })).toBeVisible();
});
