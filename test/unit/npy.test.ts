import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exportTo, npyTensor, readNpyHeader } from '../../main/engine/features/memory/files';
import { npyHeader, parseNpyHeader } from '../../main/engine/features/memory/npy';
import { everything, scan } from '../../main/engine/features/memory/scan';
import { statsOf } from '../../main/engine/features/memory/stats';
import { WarplensError } from '../../protocol/errors';
import { elementCount } from '../../protocol/layout';
import { folderWith, root, temporaryFolder } from '../support/files';

// NumPy wrote these files: see make.py beside them.
const folder = join(root, 'test/fixtures/npy');
const counted = readdirSync(folder).filter((name) => name.endsWith('.npy') && !name.startsWith('other-'));
const { signal } = new AbortController();
const load = async (path, rawDtype = 'bf16') => npyTensor(path, await readNpyHeader(path), rawDtype);

async function valuesOf(path) {
  const tensor = await load(path);
  const values = [];
  await scan({ tensor, signal }, everything(tensor), (block) => values.push(...block.values));
  return { shape: tensor.shape, values };
}

test.each(counted)('reads %s', async (name) => {
  expect(await valuesOf(join(folder, name))).toEqual({ shape: [2, 3, 4], values: [...Array(24).keys()] });
});

test('reads booleans, and a scalar', async () => {
  expect(await valuesOf(join(folder, 'other-bool.npy'))).toEqual({ shape: [2], values: [1, 0] });
  expect(await valuesOf(join(folder, 'other-scalar.npy'))).toEqual({ shape: [], values: [2.5] });
});

test.each([
  ['other-empty.npy', 'holds no elements'],
  ['other-records.npy', 'holds records'],
  ['other-text.npy', 'type <U1'],
  ['other-archive.npz', 'zip archive'],
  ['raw-bf16.npy', 'untyped 2-byte elements'],
  ['make.py', 'not a .npy file'],
  ['absent.npy', 'no such file'],
  ['.', 'not a file'],
])('names what is wrong with %s', (name, cause) => expect(load(join(folder, name), 'f32')).rejects.toThrow(cause));

test.each([
  ['version-3-fortran-big', 'little-f8'],
  ['big-c8', 'little-c8'],
  ['little-u1', 'little-u1'],
  ['raw-bf16', 'little-f4'],
])('writes %s as NumPy wrote %s', async (from, like) => {
  const path = join(temporaryFolder(), 'out.npy');
  await exportTo(path, 'npy', { tensor: await load(join(folder, `${from}.npy`)), signal });
  expect(readFileSync(path)).toEqual(readFileSync(join(folder, `${like}.npy`)));
});

test('a comparison sees the last bit of a 64-bit integer, the phase of a complex number, and NaN', async () => {
  const mismatches = async (dtype, ours, theirs) => {
    const [tensor, other] = await Promise.all(
      [ours, theirs].map((data) => {
        const shape = [data.byteLength / (dtype === 'f32' ? 4 : 8)];
        return load(join(folderWith({ a: Buffer.concat([npyHeader(dtype, shape), Buffer.from(data.buffer)]) }), 'a'));
      }),
    );
    const { count, first } = (await statsOf({ tensor, reference: { tensor: other, atol: 0.5, rtol: 0 }, signal }))
      .mismatch;
    return [count, first];
  };
  const [big, floats] = [2n ** 62n, (...values) => Float32Array.from(values)];
  expect(await mismatches('i64', BigInt64Array.of(big, big), BigInt64Array.of(big, big + 1n))).toEqual([1, 1]);
  expect(await mismatches('c64', floats(1, 2, 3, 4), floats(1, 2, 4, 3))).toEqual([1, 1]);
  const [ours, theirs] = [
    floats(NaN, Infinity, 1, NaN, 1, Infinity),
    floats(NaN, Infinity, 1.5, 1, Infinity, -Infinity),
  ];
  expect(await mismatches('f32', ours, theirs)).toEqual([3, 3]);
});

test('a damaged file is refused with a cause, or promises no more data than it has', () => {
  const files = counted.map((name) => readFileSync(join(folder, name)));
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from("0123456789(),'<>|[L -e")));
  const damage = fc.array(fc.tuple(fc.nat(80), byte), { maxLength: 4 });
  const outcomes = { read: 0, refused: 0 };
  fc.assert(
    fc.property(fc.constantFrom(...files), damage, fc.option(fc.nat(400)), (file, changes, cut) => {
      const bytes = Buffer.from(file.subarray(0, changes.length % 2 ? undefined : (cut ?? undefined)));
      for (const [at, value] of changes) bytes[at] = value;
      try {
        const { dataOffset, shape, itemBytes } = parseNpyHeader(bytes, bytes.length, 'x.npy');
        outcomes.read++;
        return dataOffset + elementCount(shape) * itemBytes <= bytes.length;
      } catch (error) {
        outcomes.refused++;
        return error instanceof WarplensError && error.message.startsWith('x.npy ');
      }
    }),
    { seed: 4, numRuns: 20_000 },
  );
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(1000);
});
