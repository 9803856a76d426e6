import { plural } from '../../../common/counts';
import type { Finding } from '../../../protocol/findings';
import type { Host } from '../hosts/host';
import { incompleteReason } from './gaps';
import { catchUp, readHeader } from './log-file';
import type { Notes } from './notes';
import { resolveSymbols } from './symbols';
import { Trace } from './trace';
import { isAnswer } from './verdicts';

/** A process's id, and after an exec the number of the program. */
const LOG_NAME = /^\d+(-\d+)?$/;
const NO_LOG = 'The tracer could not write its log. Set TMPDIR to a folder that has room.';

/** Of a process whose calls are not listed, only what this finds is kept. */
export type DiagnoseLog = (trace: Trace) => Finding[];

interface Log {
  path: string;
  pid: number;
  recordBytes: number;
}

async function listLogs(host: Host, folder: string): Promise<Log[]> {
  const logs: Log[] = [];
  for (const name of (await host.list(folder)).filter((one) => LOG_NAME.test(one))) {
    const path = `${folder}/${name}`;
    logs.push({ path, pid: Number.parseInt(name, 10), recordBytes: (await readHeader(host, path))?.recordBytes ?? -1 });
  }
  return logs;
}

/** It shares the names and lines in `notes`, so that many workers of one program cost one look-up. */
async function diagnoseLog(host: Host, { path, pid }: Log, notes: Notes, diagnose: DiagnoseLog) {
  const trace = new Trace(notes);
  if (!(await catchUp(host, path, trace))) return { pid, program: '', findings: [], incomplete: NO_LOG };
  if (!trace.failures.toArray().every((call) => isAnswer(trace, call))) await resolveSymbols(host, trace);
  const findings = diagnose(trace);
  // That is said once, of the whole run.
  trace.notes.interrupted = undefined;
  return { pid, program: trace.program, findings, incomplete: incompleteReason(trace) };
}

function tellOfOthers(shown: Log, others: Log[]): string {
  const processes = new Set(others.map(({ pid }) => pid));
  const programs = others.filter(({ pid }) => pid === shown.pid).length;
  processes.delete(shown.pid);
  const whose = [
    processes.size > 0 && plural(processes.size, 'other process', 'other processes'),
    programs > 0 && `${plural(programs, 'other program')} that it ran`,
  ];
  return `These calls are of process ${shown.pid}, the busiest. Checked too, but not listed: ${whose.filter(Boolean).join(' and ')}.`;
}

/** Reads the busiest log of a run into `trace`, and what went wrong in the others into its notes. False if none is there. */
export async function readProcesses(host: Host, folder: string, trace: Trace, diagnose: DiagnoseLog): Promise<boolean> {
  const logs = await listLogs(host, folder);
  if (logs.length === 0) return false;
  const [shown] = logs.filter(({ recordBytes }) => recordBytes >= 0).sort((a, b) => b.recordBytes - a.recordBytes);
  const others = logs.filter((log) => log !== shown).sort((a, b) => a.pid - b.pid || a.path.localeCompare(b.path));
  const { notes } = trace;
  const accounts: Notes['others'] = [];
  if (shown) {
    notes.pid = shown.pid;
    await catchUp(host, shown.path, trace);
    await resolveSymbols(host, trace);
    if (others.length > 0) notes.warnings.push(tellOfOthers(shown, others));
  }
  for (const log of others) accounts.push(await diagnoseLog(host, log, { ...notes }, diagnose));
  if (accounts.length > 0) notes.others = accounts;
  return true;
}

/** What went wrong in a debugged run's other processes, and in the programs that it ran before an exec. Adds to `told`. */
export async function diagnoseOthers(
  host: Host,
  folder: string,
  told: Set<string>,
  notes: Notes,
  diagnose: DiagnoseLog,
) {
  const accounts: Notes['others'] = [];
  for (const log of (await listLogs(host, folder)).filter(({ path }) => !told.has(path))) {
    told.add(log.path);
    accounts.push(await diagnoseLog(host, log, { ...notes, origin: 'plain' }, diagnose));
  }
  return accounts;
}
