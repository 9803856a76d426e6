import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MiClient } from '../../gdbmi/client';
import { parseLine } from '../../gdbmi/parser';
import { decodeEscapes, quote } from '../../gdbmi/quote';
import { MiReader } from '../../gdbmi/reader';

const seeded = { seed: 20_250_101, numRuns: 500 };

function read(bytes, cuts = [], maxBytes = undefined) {
  const records = [];
  const reader = new MiReader(
    (record) => records.push(record),
    () => records.push('overflow'),
    maxBytes,
  );
  const edges = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  for (let at = 1; at < edges.length; at++) reader.push(bytes.subarray(edges[at - 1], edges[at]));
  reader.end();
  return records;
}

/** As gdb writes it: bytes above ASCII in octal, or, for `raw`, as they are. */
function print(value, raw) {
  if (Array.isArray(value)) return `[${value.map((item) => print(item, raw))}]`;
  if (typeof value === 'object') return `{${Object.entries(value).map(([key, item]) => `${key}=${print(item, raw)}`)}}`;
  if (raw) return quote(value);
  return [...Buffer.from(quote(value))]
    .map((byte) => (byte > 127 ? `\\${byte.toString(8)}` : String.fromCharCode(byte)))
    .join('');
}

const anyText = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.string({ unit: fc.constantFrom('"', '\\', '\n', '1', '文', ',', '}') }),
);
const key = fc.constantFrom('a', 'ab', 'b', 'thread-id', 'constructor', 'toString');
const { tuple } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 4 }, anyText, tie('tuple'), fc.array(tie('value'), { maxLength: 4 })),
  tuple: fc.dictionary(key, tie('value'), { noNullPrototype: true }),
}));
const cuts = fc.array(fc.nat());

test('any record comes back as it was written, wherever the chunks split', () => {
  fc.assert(
    fc.property(fc.array(tuple, { maxLength: 5 }), fc.boolean(), cuts, (rows, raw, at) => {
      const bytes = Buffer.from(`12^done,rows=${print(rows, raw)}\n(gdb) \n`);
      expect(read(bytes, at)).toEqual([
        { kind: 'result', token: 12, class: 'done', fields: { rows } },
        { kind: 'prompt' },
      ]);
    }),
    seeded,
  );
});

test('a long table reads the same whether or not its rows fit the first ones', () => {
  const cell = fc.oneof(
    { weight: 9, arbitrary: fc.constantFrom('', '1', '(0,0,0)') },
    { weight: 1, arbitrary: anyText },
  );
  const row = fc.oneof(
    { weight: 9, arbitrary: fc.record({ a: cell, 'b-c': cell }, { noNullPrototype: true }) },
    { weight: 1, arbitrary: tuple },
  );
  fc.assert(
    fc.property(fc.array(row, { minLength: 30, maxLength: 50 }), fc.constantFrom('', 'Row='), (rows, name) => {
      const line = `^done,body=[${rows.map((fields) => name + print(fields, true))}]`;
      expect(parseLine(line).fields).toEqual({ body: rows });
    }),
    { ...seeded, numRuns: 100 },
  );
});

test('rubbish never throws, reads the same however it is split, and does not swallow the next record', () => {
  const piece = fc.oneof(
    fc.constantFrom('^done', '*stopped', '~', '"', '\\', ',', 'a=', '{', '}', '[', ']', '\n', '7', '__proto__='),
    anyText,
  );
  const rubbish = fc.oneof(
    fc.uint8Array(),
    fc.array(piece, { maxLength: 40 }).map((pieces) => Buffer.from(pieces.join(''))),
  );
  fc.assert(
    fc.property(rubbish, cuts, (noise, at) => {
      const bytes = Buffer.concat([noise, Buffer.from('\n3^done,x="1"\n')]);
      expect(read(bytes, at)).toEqual(read(bytes));
      expect(read(bytes).at(-1)).toEqual({ kind: 'result', token: 3, class: 'done', fields: { x: '1' } });
    }),
    seeded,
  );
});

test('quoted text is one line and decodes to itself', () => {
  fc.assert(
    fc.property(anyText, (text) => {
      expect(quote(text)).not.toMatch(/[\n\r]/);
      expect(decodeEscapes(quote(text).slice(1, -1))).toBe(text);
    }),
    seeded,
  );
});

test.for([
  ['^done,"text"', { '': 'text' }],
  ['^done,a="1",b="2",a="3",a="4"', { a: ['1', '3', '4'], b: '2' }],
  [
    '^done,rows=[{a="1",b="2"},{a="1",a="2"},{b="1",a="2",b="3"}]',
    { rows: [{ a: '1', b: '2' }, { a: ['1', '2'] }, { b: ['1', '3'], a: '2' }] },
  ],
  ['^done,script={"a","b"}', { script: ['a', 'b'] }],
  ['^done,stack=[frame={level="0"},frame={level="1"}]', { stack: [{ level: '0' }, { level: '1' }] }],
  ['^done,file="d\\303\\251 \\346\\226\\207/k.c"', { file: 'dé 文/k.c' }],
  ['^done,focus="line one\nline two"', { focus: 'line one\nline two' }],
])('%s', ([line, fields]) => {
  expect(read(Buffer.from(`${line}\n`))).toEqual([{ kind: 'result', class: 'done', fields }]);
});

test('endless nesting and an endless line are refused', () => {
  expect(parseLine(`^done,a=${'['.repeat(1e6)}`)).toBe('malformed');
  expect(read(Buffer.from(`~"${'x'.repeat(5000)}"\n^done\n`), [100, 3000], 1000)).toEqual([
    'overflow',
    { kind: 'result', class: 'done', fields: {} },
  ]);
});

test('replies are matched by token, and a damaged one fails its command alone', async () => {
  const client = new MiClient({ write: () => {}, onRecord: () => {} });
  const replies = Promise.allSettled(['-a', '-b', '-c', '-d\n-e'].map((command) => client.send(command)));
  client.receive(Buffer.from('3^error,msg="no"\n2^done,value={\n~"said"\n1^done,value="one"\n'));
  expect((await replies).map(({ value, reason }) => value ?? reason.message)).toEqual([
    { class: 'done', fields: { value: 'one' }, output: 'said' },
    expect.stringContaining('cannot be read'),
    'no',
    'A command must be one line.',
  ]);
});
