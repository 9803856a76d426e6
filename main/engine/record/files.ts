import { WarplensError } from '../../../protocol/errors';
import { type SavedFile, withContent } from '../control/targets/saved-file';
import type { Engine } from '../engine';
import { decodeHeader, encodeHeader, FORMAT_VERSION, HEADER_BYTES, MAX_RECORD_BYTES, textChecksum } from './format';
import { type Read, readLog, readRecords } from './log-file';
import { type Notes, newNotes, notesSchema } from './notes';
import { Trace } from './trace';

const MAX_NOTES_BYTES = 64 * 2 ** 20;
/** One byte more shows that a file is too long. */
const MAX_FILE_BYTES = HEADER_BYTES + MAX_NOTES_BYTES + MAX_RECORD_BYTES + 1;

/** Notes come before the records, so that a file that is cut off keeps its names and lines. */
export function* traceFile(trace: Trace): Generator<Uint8Array> {
  const { records, droppedCalls, droppedEssentials, damagedAt } = trace;
  const notes = Buffer.from(JSON.stringify(notesSchema.encode(trace.notes)));
  // A damaged trace stays known as one.
  const recordBytes = records.length + (damagedAt === undefined ? 0 : 8);
  const sizes = { recordBytes, notesBytes: notes.length, notesChecksum: textChecksum(notes) };
  const pieces = records.pieces();
  yield encodeHeader({ version: FORMAT_VERSION, pid: 0, droppedCalls, droppedEssentials, ...sizes });
  yield notes;
  yield* pieces;
}

/** Undefined if they are damaged. */
function decodeNotes(bytes: Uint8Array, checksum: number, title: string): Notes | undefined {
  if (checksum === 0 && bytes.length === 0)
    return { ...newNotes(title, 'plain'), warnings: ['This is the tracer’s bare log, without names and lines.'] };
  try {
    return textChecksum(bytes) === checksum ? notesSchema.parse(JSON.parse(Buffer.from(bytes).toString())) : undefined;
  } catch {
    return undefined;
  }
}

/** Opens whatever lies before any damage. */
export async function decodeTraceFile(read: Read, name: string): Promise<Trace> {
  const header = decodeHeader(await read(0, HEADER_BYTES));
  if (!header)
    throw new WarplensError(
      'bad-input',
      `${name} is not a Warplens trace.`,
      'Choose a file that Save Trace or warplens trace --out wrote.',
    );
  if (header.version < 1 || header.version > FORMAT_VERSION) {
    const message = `${name} is a trace of version ${header.version}, and this Warplens reads versions 1 to ${FORMAT_VERSION}.`;
    throw new WarplensError('unsupported', message, 'Update Warplens.');
  }
  const notes = await read(HEADER_BYTES, Math.min(header.notesBytes, MAX_NOTES_BYTES));
  const decoded = decodeNotes(notes, header.notesChecksum, name);
  const trace = new Trace(decoded ?? { ...newNotes(name, 'plain'), lost: true });
  trace.saved = true;
  if (header.segments && header.notesBytes === 0) {
    await readLog(trace, header, read);
    return trace;
  }
  const start = HEADER_BYTES + notes.length;
  const end = await readRecords(trace, header, (offset, length) => read(start + offset, length));
  // In a saved trace nothing follows the records, so if something does, their size is damaged.
  const overlong = notes.length > 0 && (await read(start + end, 1)).length > 0;
  if (trace.records.length !== header.recordBytes || overlong) trace.damagedAt ??= trace.records.length;
  return trace;
}

const origins = new WeakMap<Trace, string>();

/** The file on this machine that a trace was opened from. */
export const originOf = (trace: Trace): string[] => [origins.get(trace) ?? []].flat();

/** The file may be packed, and on another machine. */
export function openSavedTrace(engine: Engine, file: SavedFile, signal?: AbortSignal): Promise<Trace> {
  return withContent(engine, file, MAX_FILE_BYTES, signal, async (host, { path, damage }) => {
    const read: Read = (offset, length) => {
      signal?.throwIfAborted();
      return host.read(path, offset, length);
    };
    const trace = await decodeTraceFile(read, file.path);
    if (damage) trace.damagedAt ??= trace.records.length;
    if (host.local) origins.set(trace, file.path);
    return trace;
  });
}
