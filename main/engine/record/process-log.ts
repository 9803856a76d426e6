// A process's log in a run folder. Its notes lie beside it, so that it keeps its names and lines on another machine.
import type { Host } from '../hosts/host';
import { catchUp } from './log-file';
import { type Notes, newNotes, notesSchema } from './notes';
import { readJson, writeJson } from './run-folder';
import { resolveSymbols } from './symbols';
import { Trace } from './trace';

const notesPath = (log: string) => `${log}.notes`;

export const writeLogNotes = (host: Host, log: string, notes: Notes) =>
  writeJson(host, notesPath(log), notesSchema.encode(notes));

/** With its names and lines. Undefined if the tracer could not write it. `fresh` stands in for notes that were not saved. */
export async function openProcessLog(
  host: Host,
  log: string,
  fresh = newNotes(log, 'plain'),
): Promise<Trace | undefined> {
  const saved = notesSchema.safeParse(await readJson(host, notesPath(log)).catch(() => undefined));
  const trace = new Trace(saved.data ?? fresh);
  if (!(await catchUp(host, log, trace))) return undefined;
  await resolveSymbols(host, trace);
  return trace;
}
