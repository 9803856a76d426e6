import { setImmediate } from 'node:timers/promises';
import { toProblem } from '../../../protocol/errors';
import type { Host } from '../hosts/host';
import { decodeHeader, decodeSegment, HEADER_BYTES, type Header, MAX_RECORD_BYTES, SEGMENT_BYTES } from './format';
import type { Trace } from './trace';

/** Each takes a round trip to a remote host, and a frame or two to index and pack. */
const SLICE_BYTES = 2 ** 21;
/** So much is fetched before any of it is indexed, since a running program may soon overwrite it. */
const BATCH_BYTES = 2 ** 25;
const MAX_TRIES = 40;

export type Read = (offset: number, length: number) => Promise<Uint8Array>;

/** Undefined until the process has called the driver. */
export async function readHeader(host: Host, path: string): Promise<Header | undefined> {
  try {
    return decodeHeader(await host.read(path, 0, HEADER_BYTES));
  } catch (error) {
    if (toProblem(error).code !== 'not-found') throw error;
  }
}

function noteDropped(trace: Trace, header: Header): void {
  if (header.droppedCalls !== trace.droppedCalls) trace.revision++;
  trace.droppedCalls = header.droppedCalls;
  trace.droppedEssentials = header.droppedEssentials;
}

/** Adds the records of a saved trace. Gives the offset at which they should end. */
export async function readRecords(trace: Trace, header: Header, read: Read): Promise<number> {
  const end = Math.min(header.recordBytes, MAX_RECORD_BYTES);
  while (trace.records.receivedBytes < end && trace.damagedAt === undefined) {
    const from = trace.records.receivedBytes;
    const slice = await read(from, Math.min(SLICE_BYTES, end - from));
    if (slice.length === 0) break;
    trace.append(slice);
  }
  noteDropped(trace, header);
  return end;
}

/** Bytes of the file, and how many the tracer had logged at their end. */
interface Batch {
  spans: { offset: number; length: number }[];
  position: number;
}

/** How much of all that was logged each trace has read, or passed over. */
const positions = new WeakMap<Trace, number>();

/** What follows `position`; without one, the start of what is left. Undefined if that is overwritten. */
async function nextBatch(header: Header, read: Read, position: number | undefined): Promise<Batch | undefined> {
  const offsets = header.segments ? [header.segments.older, header.segments.current].filter(Boolean) : [];
  const segments = await Promise.all(
    offsets.map(async (offset) => ({ offset, ...decodeSegment(await read(offset, SEGMENT_BYTES)) })),
  );
  const [first = { offset: HEADER_BYTES, position: 0, carriedBytes: 0 }, ...later] = segments;
  if (position !== undefined && position < first.position) return undefined;
  const spans = position === undefined ? [{ offset: first.offset, length: first.carriedBytes }] : [];
  let from = position ?? first.position;
  const last = Math.min(from + BATCH_BYTES, header.recordBytes);
  for (const [at, segment] of [first, ...later].entries()) {
    const to = Math.min(later[at]?.position ?? last, last);
    if (to <= from) continue;
    spans.push({ offset: segment.offset + segment.carriedBytes + from - segment.position, length: to - from });
    from = to;
  }
  return { spans: spans.filter(({ length }) => length > 0), position: from };
}

/** They are fewer if the file is cut off. */
async function fetchSlices({ spans }: Batch, read: Read): Promise<Uint8Array[]> {
  const slices: Uint8Array[] = [];
  for (const { offset, length } of spans)
    for (let from = 0; from < length; ) {
      const slice = await read(offset + from, Math.min(SLICE_BYTES, length - from));
      if (slice.length === 0) return slices;
      slices.push(slice);
      from += slice.length;
    }
  return slices;
}

const sum = (pieces: { length: number }[]) => pieces.reduce((total, { length }) => total + length, 0);
const layoutOf = (header: Header | undefined) => JSON.stringify(header?.segments);

/** Adds what a log had when `first` was its header. The tracer may go on writing meanwhile. */
export async function readLog(trace: Trace, first: Header, read: Read): Promise<void> {
  let header = first;
  for (let tries = 0; trace.damagedAt === undefined && !trace.outrun; ) {
    const position = positions.get(trace);
    if ((position ?? 0) >= first.recordBytes) break;
    const batch = await nextBatch(header, read, position);
    const fits = batch && trace.records.receivedBytes + sum(batch.spans) <= MAX_RECORD_BYTES;
    const slices = fits ? await fetchSlices(batch, read) : [];
    const later = decodeHeader(await read(0, HEADER_BYTES));
    const isSteady = layoutOf(later) === layoutOf(header);
    if (!isSteady && ++tries < MAX_TRIES) header = later ?? header;
    else if (!isSteady || !fits) {
      trace.outrun = true;
      trace.revision++;
    } else {
      for (const slice of slices) {
        trace.append(slice);
        if (slices.length > 1) await setImmediate();
      }
      positions.set(trace, batch.position);
      if (slices.length === 0 || sum(slices) < sum(batch.spans)) trace.damagedAt ??= trace.records.length;
    }
  }
  noteDropped(trace, header);
}

/** Adds what the tracer has logged since the last time. False if there is no log. */
export async function catchUp(host: Host, path: string, trace: Trace): Promise<boolean> {
  const header = await readHeader(host, path);
  if (header) await readLog(trace, header, (offset, length) => host.read(path, offset, length));
  return header !== undefined;
}
