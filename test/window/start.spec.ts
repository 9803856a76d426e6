import { expect, test } from '../support/window';

test('the start page opens the demo, and remembers it', async ({ open }) => {
  const first = await open();
  await first.screenshot('start');
  await first.page.getByRole('button', { name: /Demo/ }).click();
  await first.until('stopped');
  await expect(first.panel('stack').locator('[aria-current]')).toHaveText(/reduce\s*frozen.cu:35/);
  await first.screenshot('demo');
  await first.close();

  const second = await open([], { config: first.config });
  await second.page.getByRole('button', { name: /^frozen.nvcudmp.gz/ }).click();
  await second.until('stopped');
});
