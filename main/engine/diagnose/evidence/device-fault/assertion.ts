import { setTimeout as delay } from 'node:timers/promises';
import { baseName } from '../../../../../common/paths';
import type { SourceLocation } from '../../../../../protocol/coordinates';
import type { ThreadPosition } from '../../../../../protocol/findings';
import type { Stop } from '../../../control/stop';
import { dumpedState } from '../../../inspect/gpu-state';

export interface FailedAssertion {
  location: SourceLocation;
  condition: string;
  thread: ThreadPosition;
}

const PRINTED =
  /^(.+?):(\d+): .*?block: \[(\d+),(\d+),(\d+)\], thread: \[(\d+),(\d+),(\d+)\] Assertion `(.*)` failed\.\r?$/;
const MAX_LINE_CHARS = 8000;

/** Reads what the driver prints for each thread that fails an assertion. */
export function printedAssertions(output: string): FailedAssertion[] {
  return output.split('\n').flatMap((line) => {
    const match = line.length < MAX_LINE_CHARS && line.includes('] Assertion `') && PRINTED.exec(line);
    if (!match) return [];
    const triple = (from: number) => [Number(match[from]), Number(match[from + 1]), Number(match[from + 2])] as const;
    return {
      location: { file: match[1] ?? '', line: Number(match[2]) },
      condition: match[9] ?? '',
      thread: { block: [...triple(3)], thread: [...triple(6)] },
    };
  });
}

const FORMAT = '%s:%u: %s: block: [%d,%d,%d], thread: [%d,%d,%d] Assertion `%s` failed.\n';
/** The format's nine arguments stand before it, 8 bytes each; the line is the second. Its strings follow it. */
const ARGUMENT_BYTES = 72;
const QUEUE_HEAD_BYTES = 2 ** 15;
const MAX_QUEUES = 256;

/** The queue is cut into chunks. One that continues a message has the top bit of its 8-byte header set. */
const CHUNK_BYTES = 256;

function joinChunks(chunked: Buffer): Buffer {
  const chunks: Buffer[] = [];
  for (let at = 0; at + CHUNK_BYTES <= chunked.length; at += CHUNK_BYTES)
    chunks.push(chunked.subarray(chunked.readInt8(at + 7) < 0 ? at + 8 : at, at + CHUNK_BYTES));
  return Buffer.concat(chunks);
}

/** Reads the driver's queue of messages that were not yet printed. Its layout is not documented: odd text is dropped. */
function queuedAssertions(chunked: Buffer): FailedAssertion[] {
  const queue = joinChunks(chunked);
  const found: FailedAssertion[] = [];
  for (let at = queue.indexOf(FORMAT, ARGUMENT_BYTES + 8); at >= 0; at = queue.indexOf(FORMAT, at + 1)) {
    const argument = (position: number) => queue.readUInt32LE(at - ARGUMENT_BYTES + 8 * (position - 1));
    const strings = queue.toString('utf8', at + FORMAT.length, at + QUEUE_HEAD_BYTES).split(/\0+/);
    const [, file, , condition, after] = strings;
    if (!file || !condition || after === undefined || /[\p{Cc}\ufffd]/u.test(file + condition)) continue;
    found.push({
      location: { file, line: argument(1) },
      condition,
      thread: { block: [argument(3), argument(4), argument(5)], thread: [argument(6), argument(7), argument(8)] },
    });
  }
  return found;
}

/** The queue is one of the dump's pieces of global memory, filled from its start. */
async function assertionsInDump(stop: Stop): Promise<FailedAssertion[]> {
  const state = await dumpedState(stop);
  const heads = state?.allocations
    .slice(0, MAX_QUEUES)
    .map(({ address, size }) =>
      state.memory('global', BigUint64Array.of(address), Math.min(size, QUEUE_HEAD_BYTES), Uint32Array.of(0)),
    );
  return (await Promise.all(heads ?? [])).flatMap(({ values }) => queuedAssertions(Buffer.from(values)));
}

/** The terminal and cuda-gdb are separate streams, so an assertion's message may arrive after its stop. */
const OUTPUT_LAG_MS = 300;

export async function failedAssertions(stop: Stop): Promise<FailedAssertion[]> {
  if (stop.info.reason === 'dump') return assertionsInDump(stop);
  const printed = () => printedAssertions(stop.session.output.text());
  if (printed().length === 0) await delay(OUTPUT_LAG_MS);
  return printed();
}

/** A message names its file as the compiler was given it. */
export const sameLine = (a: SourceLocation, b: SourceLocation) =>
  a.line === b.line && baseName(a.file) === baseName(b.file);

/** By one of its threads, or by its line where only the messages of other threads were kept. */
export function matchAssertion(all: FailedAssertion[], lines: SourceLocation[], threads: ThreadPosition[]) {
  const key = (one: ThreadPosition) => `${one.block} ${one.thread}`;
  const guilty = new Set(threads.map(key));
  const onLine = ({ location }: FailedAssertion) => lines.some((line) => sameLine(line, location));
  return all.findLast(({ thread }) => guilty.has(key(thread))) ?? all.findLast(onLine);
}
