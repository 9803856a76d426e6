import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readSections } from '../../main/engine/control/targets/dump-file';
import { dumpPath } from '../support/files';

const dump = gunzipSync(readFileSync(dumpPath('out-of-bounds-light')));
const sectionsOf = (bytes) =>
  readSections(async (offset, length) => bytes.subarray(offset, offset + length), bytes.length, 'the dump');

test('a dump cut anywhere is refused', async () => {
  expect((await sectionsOf(dump)).sections.length).toBeGreaterThan(10);
  await fc.assert(
    fc.asyncProperty(fc.nat(dump.length - 1), (length) =>
      expect(sectionsOf(dump.subarray(0, length)))
        .rejects.toThrow(/cut off/)
        .then(() => true),
    ),
    { seed: 3, numRuns: 200 },
  );
});

test('a damaged header gives a message or a table that fits the file', async () => {
  const table = Number(dump.readBigUInt64LE(40));
  const place = fc.oneof(fc.integer({ min: 40, max: 63 }), fc.integer({ min: table, max: table + 255 }));
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(place, fc.nat(255)), { minLength: 1 }), async (changes) => {
      const damaged = Buffer.from(dump);
      for (const [at, byte] of changes) damaged[at] = byte;
      const outcome = await sectionsOf(damaged).catch((error) => error);
      if (outcome instanceof Error) expect(outcome.code).toBe('bad-input');
      else
        expect(
          outcome.sections.slice(1).filter(({ type, offset, size }) => type !== 8 && offset + size > dump.length),
        ).toEqual([]);
    }),
    { seed: 4, numRuns: 200 },
  );
});
