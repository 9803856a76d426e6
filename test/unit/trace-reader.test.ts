import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diagnoseTrace } from '../../main/engine/diagnose/rules/trace';
import { describeCall, summarise } from '../../main/engine/record/describe';
import { decodeTraceFile, traceFile } from '../../main/engine/record/files';
import { checksum, HEADER_BYTES, viewOf } from '../../main/engine/record/format';
import { matchesPattern } from '../../main/engine/record/pauses';
import { perfettoFile } from '../../main/engine/record/perfetto';
import { parseSignature } from '../../main/engine/record/signature';
import { tableRows } from '../../main/engine/record/tables';
import { memoryUse, timelineOf, totalsOf } from '../../main/engine/record/timeline';
import { Trace } from '../../main/engine/record/trace';
import { WarplensError } from '../../protocol/errors';
import { tracerFixture } from '../support/stand-in';

const SEED = 20_251_225;
/** A timing run of a small PyTorch training script on an H100. It also pins version 1 of the format. */
const file = gunzipSync(readFileSync(tracerFixture('pytorch.wltrace.gz')));
const open = (bytes) => decodeTraceFile(async (offset, length) => bytes.subarray(offset, offset + length), 'test');
const whole = await open(file);
const recordsStart = file.length - whole.records.length;
const records = file.subarray(recordsStart);

const rawCalls = (trace, length = trace.calls) =>
  Array.from({ length }, (_, id) => `${trace.functionOf(id).name} ${trace.start.at(id)}`);

/** All that the panels and the command ask of a trace. */
function askEverything(trace) {
  summarise(trace, false);
  diagnoseTrace(trace);
  tableRows(trace, { trace: trace.id, table: 'launches', filter: 'e', failedOnly: false }, 0, 50);
  timelineOf(trace, 0, trace.endNs, 300);
  totalsOf(trace);
  memoryUse(trace, 10);
  JSON.parse([...perfettoFile(trace)].join(''));
}

test('a real trace of version 1 opens whole, and is saved as it was', () => {
  expect(summarise(whole, false)).toMatchObject({ origin: 'timed', calls: 492, launches: 95, warnings: [] });
  expect(summarise(whole, false).firstCause).toBeUndefined();
  expect(diagnoseTrace(whole).filter(({ note }) => !note)).toEqual([]);
  const launches = whole.launches.toArray().map((id) => describeCall(whole, id).launch);
  expect(launches.filter(({ gpuNs }) => !gpuNs).map(({ status }) => status)).toEqual(['captured', 'captured']);
  const saved = Buffer.concat([...traceFile(whole)]);
  expect([file.readUInt32LE(8), saved.readUInt32LE(8)]).toEqual([1, 2]);
  expect(saved.subarray(12).equals(file.subarray(12))).toBe(true);
});

test('records may arrive split anywhere', () => {
  const cuts = fc.array(fc.nat(whole.records.length), { maxLength: 30 });
  const property = fc.property(cuts, (positions) => {
    const trace = new Trace(whole.notes);
    const ends = [...positions.sort((a, b) => a - b), whole.records.length];
    for (const [at, end] of ends.entries()) trace.append(records.subarray(ends[at - 1] ?? 0, end));
    expect(rawCalls(trace)).toEqual(rawCalls(whole));
  });
  fc.assert(property, { seed: SEED, numRuns: 50 });
});

test('a cut or a changed byte is told, and only what lies before it is shown', async () => {
  const anywhere = fc.integer({ min: HEADER_BYTES, max: file.length - 1 });
  const damage = fc.record({ at: anywhere, flip: fc.option(fc.integer({ min: 1, max: 255 })) });
  const property = fc.asyncProperty(damage, async ({ at, flip }) => {
    const bytes = Buffer.from(flip ? file : file.subarray(0, at));
    if (flip) bytes[at] ^= flip;
    const trace = await open(bytes);
    expect(summarise(trace, false).warnings.join()).toContain('cut off or damaged');
    expect(rawCalls(trace)).toEqual(rawCalls(whole, trace.calls));
    if (at < recordsStart) return;
    expect(trace.records.length).toBeLessThanOrEqual(at - recordsStart);
    expect(trace.records.length).toBeGreaterThan(at - recordsStart - 8192);
    expect(diagnoseTrace(trace).filter(({ kind }) => kind === 'leak')).toEqual([]);
  });
  await fc.assert(property, { seed: SEED, numRuns: 200 });
});

test('nonsense under valid checksums, or in the header, never throws anything but a clear error', async () => {
  const starts = [];
  for (let at = recordsStart; at < file.length; at += file.readUInt32LE(at) >>> 8) starts.push(at);
  const word = fc.oneof(fc.constantFrom(0, 1, 2, 209, 600, 700, 2 ** 31, 2 ** 32 - 1), fc.nat(600), fc.nat());
  const edits = fc.array(fc.tuple(fc.constantFrom(0, ...starts), fc.nat(22), word), { minLength: 1, maxLength: 8 });
  const property = fc.asyncProperty(edits, async (changes) => {
    const bytes = Buffer.from(file);
    for (const [start, position, value] of changes) {
      const size = start === 0 ? HEADER_BYTES : file.readUInt32LE(start) >>> 8;
      const offset = (4 * position) % size;
      if (offset === 0) bytes[start] = value % 15;
      else bytes.writeUInt32LE(value, start + offset);
      if (start > 0) bytes.writeUInt32LE(checksum(viewOf(bytes), start, size), start + 4);
    }
    const trace = await open(bytes).catch((error) => void expect(error).toBeInstanceOf(WarplensError));
    if (trace) askEverything(trace);
  });
  await fc.assert(property, { seed: SEED, numRuns: 40 });
});

test.each([
  ['spin', 'spin', undefined],
  ['empty()', 'empty', []],
  ['void matmul<16>(Matrix, __half*)', 'matmul<16>', ['Matrix', '__half*']],
  [
    '(anonymous namespace)::k(std::pair<int, int>, void (*)(int))',
    '(anonymous namespace)::k',
    ['std::pair<int, int>', 'void (*)(int)'],
  ],
  [
    'std::enable_if<!(false), void>::type each<f(int)::{lambda(long)#1}>(int)',
    'each<f(int)::{lambda(long)#1}>',
    ['int'],
  ],
  ['void k<A::operator<(int)::L>(long)', 'k<A::operator<(int)::L>', ['long']],
])('the signature %s', (signature, name, types) => {
  expect(parseSignature(signature)).toEqual({ name, types });
});

test('a pattern matches parts of a name, in order', () => {
  const matches = (pattern) => matchesPattern(pattern, 'ops::gemm_tn<16>');
  expect(['gemm', 'ops*tn', '*', 'tn<16>'].map(matches)).not.toContain(false);
  expect(['tn*gemm', 'g.mm', 'gemm*gemm'].map(matches)).not.toContain(true);
});
