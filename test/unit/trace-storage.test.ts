import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Column } from '../../main/engine/record/column';
import { encodeRecord } from '../../main/engine/record/format';
import { RecordStore } from '../../main/engine/record/record-store';

const SEED = 20_251_225;

test('a column gives back what was pushed and set, however narrow or wide', () => {
  const edges = fc.constantFrom(-1, 0, 255, 256, 65_535, 65_536, 2 ** 32 - 1, 2 ** 32, 2 ** 53 - 1, 2 ** 64);
  const run = fc.record({ from: edges, step: fc.constantFrom(0, 1, 16, 17, 2 ** 21), length: fc.nat(6000) });
  const edits = fc.array(fc.tuple(fc.nat(), edges), { maxLength: 6 });
  const property = fc.property(fc.array(run, { minLength: 2, maxLength: 5 }), edits, (runs, changes) => {
    const values = [
      7,
      ...runs.flatMap(({ from, step, length }) => Array.from({ length }, (_, at) => from + step * at)),
    ];
    const column = new Column();
    for (const value of values) column.push(value);
    for (const [position, value] of changes) {
      values[position % values.length] = value;
      column.set(position % values.length, value);
    }
    expect(column.toArray().join()).toBe(values.join());
    expect([column.at(-1), column.at(values.length)]).toEqual([0, 0]);
  });
  fc.assert(property, { seed: SEED, numRuns: 60 });
});

test('records are read back and saved unchanged, also packed ones and those larger than a block', () => {
  const tailBytes = (number) => (number % 5000 === 4999 ? 200_000 : 8 * (number % 200));
  const written = Array.from({ length: 30_000 }, (_, number) =>
    encodeRecord(99, [number, 0], Buffer.alloc(tailBytes(number), `${number}`)),
  );
  const bytes = Buffer.concat(written);
  expect(bytes.length).toBeGreaterThan(1.4 * 2 ** 24);
  const store = new RecordStore();
  const positions = [];
  const feed = (from, to) => {
    for (let at = from; at < to; at += 100_003)
      expect(store.append(bytes.subarray(at, Math.min(to, at + 100_003)), (_, at) => positions.push(at) > 0)).toBe(
        true,
      );
  };
  feed(0, 2 ** 24 + 1_000_001);
  const [early, earlyLength] = [store.pieces(), store.length];
  feed(store.receivedBytes, bytes.length);
  expect(Buffer.concat([...early]).equals(bytes.subarray(0, earlyLength))).toBe(true);
  expect(Buffer.concat([...store.pieces()]).equals(bytes)).toBe(true);
  const sample = [4999, 24_999, 29_999, ...fc.sample(fc.nat(written.length - 1), { seed: SEED, numRuns: 1000 })];
  expect(sample.filter((number) => !written[number].equals(store.at(positions[number]).copy(0)))).toEqual([]);
});
