import { toProblem } from '../../../protocol/errors';
import type { Host } from '../hosts/host';
import { decodeHeader, HEADER_BYTES, type Header, MAX_RECORD_BYTES } from './format';
import type { Trace } from './trace';

/** Each takes a round trip to a remote host, and a frame or two to index and pack. */
const SLICE_BYTES = 2 ** 21;

export type Read = (offset: number, length: number) => Promise<Uint8Array>;

/** Undefined until the process has called the driver. */
export async function readHeader(host: Host, path: string): Promise<Header | undefined> {
  try {
    return decodeHeader(await host.read(path, 0, HEADER_BYTES));
  } catch (error) {
    if (toProblem(error).code !== 'not-found') throw error;
  }
}

/** Adds the records that the header counts and the trace lacks. Gives the offset at which they should end. */
export async function readRecords(trace: Trace, header: Header, read: Read): Promise<number> {
  const end = Math.min(header.recordBytes, MAX_RECORD_BYTES);
  while (trace.records.receivedBytes < end && trace.damagedAt === undefined) {
    const from = trace.records.receivedBytes;
    const slice = await read(from, Math.min(SLICE_BYTES, end - from));
    if (slice.length === 0) break;
    trace.append(slice);
  }
  if (header.droppedCalls !== trace.droppedCalls) trace.revision++;
  trace.droppedCalls = header.droppedCalls;
  trace.droppedEssentials = header.droppedEssentials;
  return end;
}

/** Adds what the tracer has logged since the last time. False if there is no log. */
export async function catchUp(host: Host, path: string, trace: Trace): Promise<boolean> {
  const header = await readHeader(host, path);
  if (header) await readRecords(trace, header, (offset, length) => host.read(path, HEADER_BYTES + offset, length));
  return header !== undefined;
}
