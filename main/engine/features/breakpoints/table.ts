import { z } from 'zod';
import { MiError } from '../../../../gdbmi/client';
import { quote } from '../../../../gdbmi/quote';
import { type MiTuple, tuple, tuples } from '../../../../gdbmi/records';
import {
  type Breakpoint,
  type BreakpointOptions,
  breakpointOptions,
  breakpoints,
  MAX_BREAKPOINTS,
  type Place,
  place as placeSchema,
} from '../../../../protocol/breakpoints';
import { WarplensError } from '../../../../protocol/errors';
import { attached } from '../../attached';
import { ignoreRefusal } from '../../focus';
import type { Session } from '../../session';
import { explainCondition, instructionAt, placeArguments } from './commands';
import { type Entry, hasStandIn, ownLocations, toBreakpoint } from './entry';
import { fullCondition } from './options';
import { decodeReport, type Report } from './report';
import { followEdits, readPlace } from './source-text';

const storedBreakpoint = breakpointOptions.extend({ place: placeSchema, lineText: z.string().optional() });
const PLAIN: BreakpointOptions = { enabled: true };

/** A session's breakpoints: what the user wants, kept in step with cuda-gdb and with the settings file. */
export class BreakpointTable {
  entries: Entry[] = [];
  /** By number: all that have asked for the coming stop, which itself names only one. */
  readonly justHit = new Set<string>();
  /** Until the program is started, every address is an offset into its file. */
  started: boolean;
  /** The breakpoint of Run to Cursor, which is neither listed nor kept. */
  private errand: Entry | undefined;
  private nextId = 1;
  private lastChange: Promise<unknown> = Promise.resolve();
  private saved = '';
  private publishing = false;

  constructor(private readonly session: Session) {
    this.started = session.target.kind !== 'launch';
    session.once('resumed', () => {
      this.started = true;
    });
  }

  private get storeKey(): string {
    return `breakpoints.${this.session.state.workspace}`;
  }

  byNumber(number: string | undefined): Entry | undefined {
    return [this.errand, ...this.entries].find((entry) => entry?.report && entry.report.number === number);
  }

  toBreakpoint(entry: Entry): Breakpoint {
    return toBreakpoint(entry, this.started);
  }

  /** One that this release cannot read does not take the others with it. */
  load(): void {
    const { store } = this.session.engine;
    store.reload();
    for (const item of store.get(this.storeKey, z.array(z.unknown()), []).slice(0, MAX_BREAKPOINTS)) {
      const { data } = storedBreakpoint.safeParse(item);
      if (data)
        this.entries.push({ ...this.newEntry(data.place, breakpointOptions.parse(data)), lineText: data.lineText });
    }
    this.saved = JSON.stringify(this.kept());
    this.publish();
  }

  async insertAll(): Promise<void> {
    await Promise.all(this.entries.map((entry) => followEdits(this.session, entry)));
    await Promise.all(this.entries.map((entry) => this.insertOrNote(entry)));
    this.commit();
  }

  /** Changes run one at a time. A running program is paused for each, unseen. */
  change<T>(body: () => Promise<T>): Promise<T> {
    const { session } = this;
    const change = this.lastChange
      .then(() => (session.alive ? session.control.whilePaused(body) : body()))
      .finally(() => this.commit());
    this.lastChange = change.catch(() => {});
    return change;
  }

  async add(place: Place, options: BreakpointOptions, address?: string): Promise<Entry> {
    const same = this.entries.find((other) => JSON.stringify(other.place) === JSON.stringify(place));
    if (same) {
      await this.setOptions(same, options);
      return same;
    }
    if (this.entries.length >= MAX_BREAKPOINTS)
      throw new WarplensError('too-large', `There are ${MAX_BREAKPOINTS} breakpoints already.`, 'Remove some.');
    const entry = this.newEntry(place, options);
    if (this.session.alive) await this.insert(entry, address);
    this.entries.push(entry);
    return entry;
  }

  async setOptions(entry: Entry, options: BreakpointOptions): Promise<void> {
    const { alive } = this.session;
    const old = entry.options;
    entry.options = options;
    try {
      if (alive) await (entry.report ? this.configure(entry, old) : this.insert(entry));
    } catch (error) {
      entry.options = old;
      throw error;
    }
  }

  /** Unlike other options, this can be changed on a breakpoint that cuda-gdb has refused. */
  async enable(entry: Entry, enabled: boolean): Promise<void> {
    if (entry.report) await this.setOptions(entry, { ...entry.options, enabled });
    else entry.options = { ...entry.options, enabled };
  }

  async remove(entry: Entry): Promise<void> {
    await this.withdraw(entry);
    this.entries = this.entries.filter((other) => other !== entry);
  }

  /** Not one of gdb's temporary breakpoints, which a hit in a stand-in would use up. */
  async startErrand(place: Place): Promise<void> {
    this.errand = this.newEntry(place, PLAIN);
    await this.insert(this.errand);
  }

  async endErrand(): Promise<void> {
    const { errand } = this;
    this.errand = undefined;
    if (errand) await this.withdraw(errand);
  }

  /** Puts an instruction's breakpoint in the place of its scout. */
  async settle(entry: Entry, address: string): Promise<void> {
    await this.withdraw(entry);
    await this.insertOrNote(entry, address);
    this.publish();
  }

  /** A breakpoint was made in the console. */
  async adopt(fields: MiTuple): Promise<void> {
    const report = decodeReport(fields, this.started);
    const entry = this.newEntry(report.place, PLAIN);
    this.entries.push(entry);
    this.follow(entry, report);
    const address = report.place.kind === 'other' && report.place.text.includes(' *') && report.locations[0]?.address;
    if (address) entry.place = (await instructionAt(this.session, address)) ?? entry.place;
    await this.classify(entry);
    this.commit();
  }

  /** cuda-gdb has bound it or counted a hit, or the console has changed it. */
  modified(report: Report): void {
    const entry = this.byNumber(report.number);
    if (!entry?.report) return;
    if (report.hits > entry.report.hits && entry.report.ignore === 0) this.justHit.add(report.number);
    this.follow(entry, report);
    this.save();
    this.publishSoon();
  }

  deleted(number: string | undefined): void {
    const entry = this.byNumber(number);
    this.entries = this.entries.filter((other) => other !== entry);
    if (entry) this.commit();
  }

  decode(fields: MiTuple | undefined): Report {
    return decodeReport(fields ?? {}, this.started);
  }

  publish(): void {
    const { engine } = this.session;
    if (engine.session !== this.session) return;
    engine.publish(
      breakpoints,
      this.entries.map((entry) => this.toBreakpoint(entry)),
    );
  }

  /** A module that loads, or a hit count, brings hundreds of changes. The list is current at every stop. */
  private publishSoon(): void {
    if (this.publishing) return;
    this.publishing = true;
    setTimeout(() => this.flush(), 100).unref();
  }

  flush(): void {
    if (this.publishing) this.publish();
    this.publishing = false;
  }

  private newEntry(place: Entry['place'], options: BreakpointOptions): Entry {
    return { id: this.nextId++, place, options, wasBound: false, strayHits: 0 };
  }

  private kept() {
    return this.entries
      .filter(({ place, report }) => place.kind !== 'other' && !report?.temporary)
      .map(({ place, lineText, options }) => ({ place, lineText, ...options }));
  }

  private save(): void {
    const kept = this.kept();
    if (JSON.stringify(kept) === this.saved) return;
    this.saved = JSON.stringify(kept);
    this.session.engine.store.set(this.storeKey, kept);
  }

  private commit(): void {
    this.save();
    this.publish();
  }

  /** Takes over what differs from cuda-gdb's previous report, which only the console can have changed. */
  private follow(entry: Entry, report: Report): void {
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

  private note(entry: Entry, report: Report): void {
    if (report.condition !== entry.report?.condition) entry.conditionRejected = false;
    entry.report = report;
    const own = ownLocations(entry, this.started);
    if (own.length === 0) return;
    entry.conditionRejected = own.every(({ use }) => use === 'rejected');
    entry.wasBound ||= !entry.conditionRejected;
    entry.diagnosis = undefined;
  }

  private async classify(entry: Entry): Promise<void> {
    await readPlace(this.session, entry);
    entry.wasBound &&= ownLocations(entry, this.started).length > 0;
  }

  private async insertOrNote(entry: Entry, address?: string): Promise<void> {
    try {
      await this.insert(entry, address);
    } catch (error) {
      const refused = error instanceof MiError || (error instanceof WarplensError && error.code === 'bad-input');
      if (!refused) throw error;
      entry.refusal = error.message;
    }
  }

  /** The condition follows the insertion: up to 13.1, cuda-gdb silently drops a kernel's breakpoint that comes with one. */
  private async insert(entry: Entry, address?: string): Promise<void> {
    const { place } = entry;
    if (place.kind === 'other') return;
    const where = address ? `*${address}` : await placeArguments(this.session, place);
    const { fields } = await this.session.send(`-break-insert -f ${where}`);
    if (!fields.bkpt) throw new WarplensError('bad-input', 'cuda-gdb set no breakpoint there.', 'Try another place.');
    entry.scouting = place.kind === 'instruction' && !address;
    entry.refusal = undefined;
    this.note(entry, this.decode(tuple(fields, 'bkpt')));
    await this.classify(entry);
    try {
      await this.configure(entry, PLAIN);
    } catch (error) {
      await this.withdraw(entry);
      throw error;
    }
  }

  private async configure(entry: Entry, old: BreakpointOptions): Promise<void> {
    const { options, report, scouting } = entry;
    if (!report) return;
    const { number } = report;
    const send = (command: string) => this.session.send(command);
    const condition = fullCondition(options);
    const conditionChanged = !scouting && condition !== fullCondition(old);
    if (conditionChanged) {
      // Host code that stands in for a device function knows none of its names.
      const standsIn = hasStandIn(entry, this.started);
      await send(`-break-condition ${standsIn ? '--force ' : ''}${number} ${quote(condition)}`).catch(explainCondition);
    }
    const ignore = Math.max(0, (options.hitCount ?? 1) - 1 - this.toBreakpoint(entry).hits);
    const commands = [
      ...(!scouting && options.hitCount !== old.hitCount ? [`-break-after ${number} ${ignore}`] : []),
      ...(options.enabled !== old.enabled ? [`-break-${options.enabled ? 'enable' : 'disable'} ${number}`] : []),
    ];
    if (commands.length === 0 && !conditionChanged) return;
    // cuda-gdb announces no change that an MI command has made.
    const replies = await Promise.all([...commands, `-break-info ${number}`].map(send));
    this.note(entry, this.decode(tuples(tuple(replies.at(-1)?.fields, 'BreakpointTable'), 'body')[0]));
  }

  private async withdraw(entry: Entry): Promise<void> {
    if (entry.report && this.session.alive)
      await this.session.send(`-break-delete ${entry.report.number}`).catch(ignoreRefusal);
    entry.report = undefined;
  }
}

export const tableOf = attached((session: Session) => new BreakpointTable(session));
