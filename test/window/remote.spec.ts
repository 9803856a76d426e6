import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import AxeBuilder from '@axe-core/playwright';
import { buildHostProgram, folderWith } from '../support/files';
import { project } from '../support/project';
import { noSshd, PASSPHRASE, startSshd } from '../support/sshd';
import { expect, test } from '../support/window';

async function look(window, name) {
  await window.idle();
  const { violations } = await new AxeBuilder({ page: window.page }).setLegacyMode().include('dialog').analyze();
  expect(violations).toEqual([]);
  await window.screenshot(name, window.page.getByRole('dialog').last());
}

test('a launch over ssh asks its questions in the window, and Reconnect keeps the breakpoints', async ({ open }) => {
  test.skip(Boolean(noSshd), noSshd);
  const sshd = await startSshd();
  try {
    const window = await open([], { env: sshd.env });
    const { page } = window;
    const login = async () => {
      await page.getByLabel('Answer').pressSequentially(PASSPHRASE);
      await page.keyboard.press('Enter');
    };
    await page.getByRole('button', { name: /^Launch/ }).click();
    await page.getByLabel('Machine').selectOption('Through ssh');
    await page.getByLabel('Host', { exact: true }).fill('stranger');
    await page.keyboard.press('Enter');
    await expect(page.getByRole('dialog', { name: 'Connecting to stranger' })).toContainText('fingerprint');
    await page.getByRole('button', { name: 'Yes' }).click();
    await login();
    await expect(page.getByText('Connected')).toBeVisible();
    await page.getByLabel('Program', { exact: true }).fill('~/train.py');
    await page.getByLabel('Triton').check();
    await look(window, 'launch-remote');
    await page.getByLabel('Triton').uncheck();
    await page.getByLabel('Program', { exact: true }).fill(buildHostProgram('greeter.c'));
    await page.getByLabel('Arguments').fill('"a b"');
    await page.getByRole('button', { name: 'Load' }).click();
    await window.until('ready');
    await window.console('break greeter.c:10');
    await expect(window.panel('breakpoints')).toContainText('greeter.c:10');
    await window.step('F5');
    await window.command('Show Terminal');
    await expect(window.panel('terminal')).toContainText('[a b]');
    await expect(window.panel('source')).toContainText('getcwd');
    await expect(page.locator('.status-bar')).toContainText('stranger');
    expect(sshd.logins()).toBe(1);

    sshd.dropConnections();
    await expect(page.getByRole('region', { name: 'Session problem' })).toContainText(
      'connection to stranger was lost',
    );
    await window.screenshot('connection-lost');
    await page.getByRole('button', { name: 'Reconnect' }).click();
    await login();
    await window.until('stopped');
    await expect(window.panel('stack').locator('[aria-current]')).toContainText('greeter.c:10');
    await window.close();
  } finally {
    sshd.stop();
  }
});

test('launch.json asks for trust, and a failed build links to the source', async ({ open }) => {
  const cwd = project();
  const source = readFileSync(join(cwd, 'greeter.c'), 'utf8');
  writeFileSync(join(cwd, 'greeter.c'), source.replace('return 0', 'return missing'));
  const window = await open([], { cwd });
  const { page } = window;
  await page.getByRole('button', { name: /^launch.json/ }).click();
  await expect(page.getByRole('button', { name: /^CUDA C\+\+: Launch/ })).toContainText('Ignored: verboseLogging');
  await look(window, 'launch-json');
  await page.getByRole('button', { name: /^Prepared/ }).click();
  await expect(page.getByRole('dialog')).toContainText('Debugger command: set $fromInit = 2');
  await look(window, 'trust');
  await page.getByRole('button', { name: 'Trust and load' }).click();
  await window.until('failed');
  await window.panel('build').getByRole('button', { name: 'greeter.c:10' }).first().click();
  await expect(window.panel('source')).toContainText('missing');
  await window.screenshot('build');

  writeFileSync(join(cwd, 'greeter.c'), source);
  await page.keyboard.press('F5');
  await window.until('exited');
  await expect(window.panel('terminal')).toContainText('[from file]');
});

test('two ranks have a window each, with the launcher’s environment and folder', async ({ open }) => {
  const cwd = folderWith({});
  const config = folderWith({});
  const rank = (number, program) =>
    open(['--args', buildHostProgram(program), 'x'], {
      cwd,
      config,
      env: { OMPI_COMM_WORLD_RANK: `${number}`, OMPI_COMM_WORLD_SIZE: '2', E: `env${number}` },
    });
  const [first, second] = await Promise.all([rank(0, 'greeter.c'), rank(1, 'forker.c')]);
  for (const window of [first, second]) {
    await window.until('ready');
    await window.page.keyboard.press('F5');
    await window.until('exited');
  }
  await expect(first.page).toHaveTitle('rank 0 of 2 – greeter x – Warplens');
  await expect(second.page).toHaveTitle('rank 1 of 2 – forker x – Warplens');
  await expect(first.panel('terminal')).toContainText(`[x][env0][(null)][${cwd}]`);
  await first.close();

  await second.page.getByRole('button', { name: 'Follow a child (2)…' }).click();
  await second.page.getByRole('option', { name: /child 2/ }).click();
  await expect(second.statusText).toHaveText('The program exited with code 7');
});
