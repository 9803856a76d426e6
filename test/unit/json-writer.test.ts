import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonWriter } from '../../main/engine/record/json-writer';

const written = (values) => {
  const writer = new JsonWriter(['kernel', 'location']);
  const pieces = values.flatMap((value) => {
    writer.value(value);
    writer.raw('→\n');
    return writer.isFull ? [writer.take()] : [];
  });
  return Buffer.concat([...pieces, writer.take()]).toString();
};
const stringified = (values) => values.map((value) => `${JSON.stringify(value)}→\n`).join('');

test('writes what JSON.stringify does', () => {
  const text = fc.string({ unit: 'binary', size: 'medium' });
  const number = fc.oneof(fc.double(), fc.maxSafeInteger(), fc.nat());
  const key = fc.oneof(fc.constantFrom('kernel', 'location'), text);
  const data = fc.anything({ key, values: [text, number, fc.constantFrom(null, undefined, true, '\ud800', '"\\')] });
  fc.assert(
    fc.property(fc.array(fc.array(data)), (values) => {
      expect(written([...values, ...values])).toBe(stringified([...values, ...values]));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('a value may be longer than a piece', () => {
  const values = [{ kernel: 'é'.repeat(2 ** 19) }, 'x'.repeat(2 ** 21), Array(2 ** 17).fill(Number.MAX_SAFE_INTEGER)];
  expect(written(values) === stringified(values)).toBe(true);
});
