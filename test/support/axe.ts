import AxeBuilder from '@axe-core/playwright';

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
