import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { AxeBuilder } from '@axe-core/playwright';
import { fakeSanitizer } from '../support/fake-machine';
import { casePath, folderWith, root } from '../support/files';
import { expect, test } from '../support/window';

const log = readFileSync(join(root, 'test/fixtures/sanitizer/memcheck-out-of-bounds.log'), 'utf8');

test('a saved log opens without a session, with the source that lies beside it', async ({ open }) => {
  const folder = folderWith({
    'job.log': log,
    'cut.log': log.slice(0, 40),
    'faults.cu': readFileSync(casePath('faults.cu'), 'utf8'),
  });
  const window = await open([join(folder, 'job.log')]);
  const dialog = window.page.getByRole('dialog');
  await expect(dialog.getByRole('status')).toHaveText('1 finding.');
  await expect(dialog).toContainText('out of bounds at faults.cu:8, by thread (101,0,0) of block (2,0,0)');
  await expect(dialog.locator('[aria-current]')).toContainText('return in[index];');
  await window.screenshot('sanitizer-log');
  expect((await new AxeBuilder({ page: window.page }).setLegacyMode().include('dialog').analyze()).violations).toEqual(
    [],
  );

  await window.call('sanitizer.openLog', { path: join(folder, 'cut.log') });
  await expect(dialog.getByRole('status')).toHaveText('Not checked to the end. The log is cut off.');
  await window.screenshot('sanitizer-log-cut');
  await dialog.getByRole('button', { name: 'Close' }).click();
  await expect(dialog).toHaveCount(0);
});

test('a run that the tool cut short is not called clean', async ({ open }) => {
  const window = await open(['/bin/true'], {
    env: fakeSanitizer({ sample: 'memcheck-leaks', log: 'ERROR SUMMARY: 9 errors' }),
  });
  await window.until('ready');
  await window.command('Run Under compute-sanitizer: memcheck');
  await expect(window.panel('sanitizer').getByRole('status')).toHaveText(
    'memcheck has one note, but the check is not complete. The log counts 9 errors, of which 3 could be read.',
  );
  await window.screenshot('sanitizer-incomplete');
});
