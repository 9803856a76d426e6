import { expect, test } from 'vitest';
import { declaredBytes } from '../../main/engine/backends/cuda-gdb/memory/shared-layout';
import { collectFindings } from '../../protocol/findings';
import { readTensor } from '../support/tensors';
import { newEngine } from '../support/vitest';

test.each([
  ['shared-odd', 'declares 0 bytes of shared memory, and its launch asked for 130 more'],
  ['shared-mixed', 'declares 16 bytes of shared memory, and its launch asked for 1,024 more'],
])('%s has neither the reserve nor padding in its size', async (dump, parts) => {
  const [finding] = await (await newEngine().openDump(dump)).call(collectFindings, undefined);
  expect(finding.evidence.join()).toContain(parts);
});

test('a dynamic tile ends where the launch said, however it is named', async () => {
  const engine = await newEngine().openDump('shared-mixed');
  const numbers = (from) => Array.from({ length: 257 - from }, (_, at) => String(from + at));
  for (const [expression, from] of [
    ['tile', 1],
    ['whole', 1],
    ['&tile[0]', 1],
    ['half', 129],
  ])
    expect(await readTensor(engine, expression), expression).toMatchObject({ values: numbers(from), warnings: [] });
});

test('the cubin gives the declared size, for GPUs whose constant bank does not', async () => {
  const engine = await newEngine().openDump('shared-mixed');
  const { stop, host } = engine.session;
  expect(await stop.read(engine.here().scope, (tx) => declaredBytes(tx, host))).toBe(1024 + 16);
});
