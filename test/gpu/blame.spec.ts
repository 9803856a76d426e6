import { expect, test } from '../support/gpu';

test('an inlined assertion has its own line, and shared memory its own size', async ({ gpu }) => {
  const [inlined, sizes] = await Promise.all([
    gpu.build('inlined_assert.cu', ['-O2', '-lineinfo', '-arch=native']),
    gpu.build('shared_sizes.cu'),
  ]);
  const [assertion, overrun, tile] = await Promise.all([
    gpu.warplens(['report', '--json', '--', inlined]),
    gpu.warplens(['report', '--json', '--', sizes, 'dynamic']),
    gpu.warplens(['tensor', '--json', '--expr', 'whole', '--break', 'shared_sizes.cu:17', '--', sizes, 'mixed']),
  ]);
  const [asserted] = assertion.json.findings;
  expect.soft(asserted).toMatchObject({ kind: 'assert', location: { line: 15 }, excerpt: { firstLine: 13 } });
  expect.soft(asserted.sourceWarning).toBeUndefined();
  expect.soft(overrun.json.findings[0].evidence.join()).toContain('its launch asked for 128 more');
  expect.soft(tile.json).toMatchObject({ shape: [256], min: 1, max: 256 });
});
