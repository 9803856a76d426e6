import { MiError } from '../../../../gdbmi/client';
import { quote } from '../../../../gdbmi/quote';
import { type MiTuple, tuple, tuples } from '../../../../gdbmi/records';
import type { BreakpointOptions } from '../../../../protocol/breakpoints';
import { WarplensError } from '../../../../protocol/errors';
import { type BreakpointReport, decodeReport } from '../../backends/cuda-gdb/breakpoint-report';
import { ignoreRefusal } from '../../backends/cuda-gdb/connection';
import type { Session } from '../session';
import { explainCondition, placeArguments } from './commands';
import { strayFunction } from './edits';
import { type Entry, hasStandIn, ownLocations, PLAIN, toBreakpoint } from './entry';
import { fullCondition } from './options';
import { readPlace } from './source-text';

/** cuda-gdb does not list the condition of a pending breakpoint. */
const withPendingCondition = (entry: Entry, report: BreakpointReport): BreakpointReport =>
  report.locations.length > 0 ? report : { ...report, condition: report.condition ?? entry.report?.condition };

/** Sets one breakpoint at a time in cuda-gdb, and notes in its entry what cuda-gdb makes of it. */
export class Binder {
  /** Until the program is started, every address is an offset into its file. */
  started: boolean;

  constructor(private readonly session: Session) {
    this.started = session.target.kind !== 'launch';
    session.once('resumed', () => {
      this.started = true;
    });
  }

  decode(fields: MiTuple | undefined): BreakpointReport {
    return decodeReport(fields ?? {}, this.started);
  }

  /** Takes over what differs from cuda-gdb's previous report, which only the console can have changed. */
  follow(entry: Entry, given: BreakpointReport): void {
    const report = withPendingCondition(entry, given);
    const before = entry.report;
    const { condition, only, hitCount, ...options } = entry.options;
    const passed = Math.max(0, (before?.ignore ?? 0) - (report.hits - (before?.hits ?? 0)));
    const counted = report.ignore > 0 ? report.hits + report.ignore + 1 : undefined;
    entry.options = {
      ...options,
      ...(report.enabled !== before?.enabled && { enabled: report.enabled }),
      ...(report.condition === before?.condition ? { condition, only } : { condition: report.condition }),
      // Running the program again resets its hits.
      hitCount: report.ignore === passed || report.hits < (before?.hits ?? 0) ? hitCount : counted,
    };
    this.note(entry, report);
  }

  private note(entry: Entry, report: BreakpointReport): void {
    if (report.condition !== entry.report?.condition) entry.conditionRejected = false;
    entry.report = report;
    const own = ownLocations(entry, this.started);
    if (own.length === 0) return;
    entry.conditionRejected = own.every(({ use }) => use === 'rejected');
    entry.wasBound ||= !entry.conditionRejected;
    entry.diagnosis = undefined;
  }

  async classify(entry: Entry): Promise<void> {
    await readPlace(this.session, entry);
    entry.wasBound &&= ownLocations(entry, this.started).length > 0;
  }

  async insertOrNote(entry: Entry, address?: string): Promise<void> {
    if (entry.lost) return;
    try {
      await this.insert(entry, address);
    } catch (error) {
      const refused = error instanceof MiError || (error instanceof WarplensError && error.code === 'bad-input');
      if (!refused) throw error;
      entry.refusal = error.message;
    }
  }

  /** The condition follows the insertion: up to 13.1, cuda-gdb silently drops a kernel's breakpoint that comes with one. */
  async insert(entry: Entry, address?: string): Promise<void> {
    const { place } = entry;
    if (place.kind === 'other') return;
    const where = address ? `*${address}` : await placeArguments(this.session, place);
    const { fields } = await this.session.send(`-break-insert -f ${where}`);
    if (!fields.bkpt) throw new WarplensError('bad-input', 'cuda-gdb set no breakpoint there.', 'Try another place.');
    entry.scouting = place.kind === 'instruction' && !address;
    entry.refusal = undefined;
    if (entry.lost) entry.anchor = undefined;
    entry.lost = false;
    this.note(entry, this.decode(tuple(fields, 'bkpt')));
    await this.classify(entry);
    entry.strayFunction = await strayFunction(this.session, entry);
    if (entry.strayFunction) {
      entry.wasBound = false;
      return this.withdraw(entry);
    }
    try {
      await this.configure(entry, PLAIN);
    } catch (error) {
      await this.withdraw(entry);
      throw error;
    }
  }

  async configure(entry: Entry, old: BreakpointOptions): Promise<void> {
    const { options, report, scouting } = entry;
    if (!report) return;
    const { number } = report;
    const send = (command: string) => this.session.send(command);
    const condition = fullCondition(options);
    const conditionChanged = !scouting && condition !== fullCondition(old);
    if (conditionChanged && (await this.replacePending(entry, condition)))
      return this.configure(entry, { ...PLAIN, condition: options.condition, only: options.only });
    if (conditionChanged) {
      // Host code that stands in for a device function knows none of its names.
      const standsIn = hasStandIn(entry, this.started);
      await send(`-break-condition ${standsIn ? '--force ' : ''}${number} ${quote(condition)}`).catch(explainCondition);
    }
    const ignore = Math.max(0, (options.hitCount ?? 1) - 1 - toBreakpoint(entry, this.started).hits);
    const commands = [
      ...(!scouting && options.hitCount !== old.hitCount ? [`-break-after ${number} ${ignore}`] : []),
      ...(options.enabled !== old.enabled ? [`-break-${options.enabled ? 'enable' : 'disable'} ${number}`] : []),
    ];
    if (commands.length === 0 && !conditionChanged) return;
    // cuda-gdb announces no change that an MI command has made.
    const replies = await Promise.all([...commands, `-break-info ${number}`].map(send));
    const now = this.decode(tuples(tuple(replies.at(-1)?.fields, 'BreakpointTable'), 'body')[0]);
    this.note(entry, withPendingCondition(entry, now));
  }

  /**
   * One that has no location yet must be inserted with its condition. After `-break-condition`, cuda-gdb disables it as
   * soon as it looks for its code in vain, which is when the program starts.
   */
  private async replacePending(entry: Entry, condition: string): Promise<boolean> {
    const { place, report } = entry;
    if (place.kind === 'other' || place.kind === 'instruction' || report?.locations.length || report?.temporary)
      return false;
    const where = await placeArguments(this.session, place);
    const command = `-break-insert -f ${condition && `-c ${quote(condition)} `}${where}`;
    const inserted = tuple((await this.session.send(command).catch(ignoreRefusal))?.fields, 'bkpt');
    if (!inserted) return false;
    await this.withdraw(entry);
    entry.conditionRejected = entry.conditionDoubted = false;
    this.note(entry, { ...this.decode(inserted), condition: condition || undefined });
    return true;
  }

  async withdraw(entry: Entry): Promise<void> {
    if (entry.report && this.session.alive)
      await this.session.send(`-break-delete ${entry.report.number}`).catch(ignoreRefusal);
    entry.report = undefined;
  }
}
