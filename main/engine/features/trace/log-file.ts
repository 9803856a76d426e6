import { toProblem } from '../../../../protocol/errors';
import type { Host } from '../../hosts/host';
import { decodeHeader, HEADER_BYTES, type Header, MAX_RECORD_BYTES } from './format';
import type { Trace } from './trace';

/** Takes about 10 ms to index. */
export const SLICE_BYTES = 2 ** 21;

/** Undefined until the process has called the driver. */
export async function readHeader(host: Host, path: string): Promise<Header | undefined> {
  try {
    return decodeHeader(await host.read(path, 0, HEADER_BYTES));
  } catch (error) {
    if (toProblem(error).code !== 'not-found') throw error;
  }
}

/** Adds what the tracer has logged since the last time. False if there is no log. */
export async function catchUp(host: Host, path: string, trace: Trace): Promise<boolean> {
  const header = await readHeader(host, path);
  if (!header) return false;
  const end = Math.min(header.recordBytes, MAX_RECORD_BYTES);
  trace.reserve(end);
  while (trace.receivedBytes < end && trace.damagedAt === undefined) {
    const from = trace.receivedBytes;
    const slice = await host.read(path, HEADER_BYTES + from, Math.min(SLICE_BYTES, end - from));
    if (slice.length === 0) break;
    trace.append(slice);
  }
  if (header.droppedCalls !== trace.droppedCalls) trace.revision++;
  trace.droppedCalls = header.droppedCalls;
  trace.droppedEssentials = header.droppedEssentials;
  return true;
}
