import AxeBuilder from '@axe-core/playwright';
import { expect } from '@playwright/test';

/** What axe finds wrong in a part of a `Window`, a line each. */
export async function violations({ page }, part = 'html') {
  const found = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ['violations'] })
    .include(part)
    .analyze();
  return found.violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 160)} ${failureSummary.slice(0, 260)}`),
  );
}

/** Scans the window as it is. With WARPLENS_SCREENSHOTS, also takes its pictures in a small and a large size. */
export async function look(window, name, part = 'html') {
  await window.idle();
  expect(await violations(window, part), name).toEqual([]);
  if (!process.env.WARPLENS_SCREENSHOTS) return;
  for (const [width, height] of [
    [1600, 1000],
    [1280, 720],
  ]) {
    await window.resize(width, height);
    await window.screenshot(`${name}-${width}`);
  }
}
