import { EventEmitter } from 'node:events';
import { z } from 'zod';
import { targetTitle } from '../../../common/target-names';
import { WarplensError } from '../../../protocol/errors';
import { shownTrace, TRACER_PREFERENCE } from '../../../protocol/trace';
import { announceLaunches } from '../backends/cuda-gdb/messages';
import type { Session } from '../control/session';
import type { Stop } from '../control/stop';
import { resolveLaunch } from '../control/targets/resolve-launch';
import { listAllocationEnds } from './allocation-ends';
import { summarise } from './describe';
import { DebuggerEvents } from './events';
import { type InstalledTracer, installTracer } from './install';
import { catchUp, readHeader } from './log-file';
import { newNotes } from './notes';
import { openProcessLog } from './process-log';
import { type DiagnoseLog, diagnoseOthers } from './processes';
import { resolveSymbols } from './symbols';
import { Trace } from './trace';

/** Between looks at a running program's log, and after a step, so that someone who steps on never waits for one. */
const REFRESH_MS = 300;
const MAX_STOP_MARKS = 1000;

interface LiveTraceEvents {
  /** A stop or the program's end is being written down. */
  busy: [work: Promise<void>];
  /** What the tracer has logged so far has its names and lines. */
  refreshed: [trace: Trace];
}

/** Keeps a session's trace up to date: from the tracer's log, or else from cuda-gdb's events. */
export class LiveTrace extends EventEmitter<LiveTraceEvents> {
  trace: Trace;
  timed: Trace | undefined;
  tracer: InstalledTracer | undefined;
  private events: DebuggerEvents;
  private pid: number | undefined;
  /** Counts the programs with CUDA that the process has run, one after each exec. */
  private program = 1;
  /** Logs that have had their findings, also in earlier runs of this session. */
  private readonly told = new Set<string>();
  private hasLog = false;
  private reading: Promise<unknown> = Promise.resolve();
  private resolving: Promise<unknown> = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;
  private disposed = false;

  constructor(private readonly session: Session) {
    super();
    this.trace = new Trace(newNotes(targetTitle(session.target), 'debugged'));
    this.events = new DebuggerEvents(this.trace);
  }

  follow(diagnose: DiagnoseLog): void {
    const { session } = this;
    session.hooks.configure.push(() => this.configure());
    session.gdb.on('message', (message) => this.events.hear(message)).on('processStarted', (pid) => this.started(pid));
    session.on('resumed', () => this.refreshSoon());
    let halt = 0;
    session.on('stopped', (stop) => {
      if (stop.info.reason === 'step' || stop.info.halt === halt) this.refreshSoon();
      else this.emit('busy', this.stopped(stop));
      halt = stop.info.halt;
    });
    session.on('exited', (exit) => this.emit('busy', this.exited(exit, diagnose)));
    session.on('ended', () => this.refreshSoon());
    session.on('disposed', () => {
      this.disposed = true;
      clearTimeout(this.timer);
    });
  }

  /** For a dump of a recorded run, which has its process's log beside it. */
  openBeside(log: string): void {
    const { session } = this;
    let opening: Promise<Trace | undefined> | undefined;
    session.hooks.connected.push(() => {
      // A dump is worth reading even if its log is not.
      opening = openProcessLog(session.host, log).catch(() => undefined);
    });
    session.hooks.configure.push(async () => {
      const trace = await opening;
      if (!trace) return;
      this.trace = trace;
      this.publish();
    });
  }

  /** Brings the records up to date, which takes no turn with cuda-gdb. */
  read(): Promise<Trace> {
    const reading = this.reading.then(async () => {
      const { host } = this.session;
      for (;;) {
        const { trace, events } = this;
        const [path, next] = [this.logPath(), this.logPath(this.program + 1)];
        const [hasLog, successor] =
          path && next ? await Promise.all([catchUp(host, path, trace), readHeader(host, next)]) : [];
        if (this.trace !== trace) continue;
        this.hasLog = hasLog ?? false;
        events.placeMessages();
        if (!successor) return trace.outrun && path ? this.readAnew(path, trace) : trace;
        this.program++;
        this.begin('debugged');
      }
    });
    this.reading = reading.catch(() => {});
    return reading;
  }

  /** Also names, lines, findings and the panels. */
  async refresh(): Promise<Trace> {
    const trace = await this.read();
    const resolving = this.resolving.then(() => resolveSymbols(this.session.host, trace));
    this.resolving = resolving.catch(() => {});
    await resolving;
    if (this.hasLog || trace.notes.others) this.emit('refreshed', trace);
    if (this.session.latest(shownTrace)) this.publish();
    return trace;
  }

  requireTracer(purpose: string): void {
    if (this.tracer) return;
    const remedy = 'Launch the program with the tracer on; the Launches panel says why it is off.';
    throw new WarplensError('unsupported', `${purpose} needs the tracer.`, remedy);
  }

  /** Shows a timing run in place of the live trace, or the live trace again. */
  show(timed: Trace | undefined): void {
    this.timed = timed;
    this.publish();
  }

  /** Goes on with what is left of a long run's log. The stops so far are at calls that it no longer has. */
  private async readAnew(path: string, old: Trace): Promise<Trace> {
    const trace = new Trace({ ...old.notes, stops: [], messages: [] });
    await catchUp(this.session.host, path, trace);
    if (this.trace !== old) return this.trace;
    const open = new Set(old.pauses.map(({ call }) => old.start.at(call)));
    const isOpen = (startNs: number) => open.has(startNs) || startNs > old.start.at(old.calls - 1);
    trace.pauses.push(...trace.pauses.splice(0).filter(({ call }) => isOpen(trace.start.at(call))));
    this.trace = trace;
    this.events = new DebuggerEvents(trace);
    return trace;
  }

  private publish(): void {
    const shown = this.timed ?? this.trace;
    const before = this.session.latest(shownTrace);
    if (shown.id !== before?.id || shown.revision !== before.revision)
      this.session.publish(shownTrace, summarise(shown, !this.timed));
  }

  private async configure(): Promise<void> {
    const { options, store, target, host } = this.session;
    const switchedOff = options.env.WARPLENS_TRACER === '0';
    const wanted = !switchedOff && store.get(`window.${TRACER_PREFERENCE}`, z.boolean(), true);
    const launch = target.kind === 'launch' && wanted ? await resolveLaunch(host, target) : undefined;
    const installed =
      target.kind !== 'launch'
        ? 'The tracer cannot enter a running program'
        : !launch
          ? 'The tracer is switched off'
          : await installTracer(host, options.root, launch);
    if (typeof installed === 'string') return this.fallBack(installed);
    this.tracer = installed;
    Object.assign(this.session.programEnv, installed.env);
    this.session.allocationEnds = () =>
      listAllocationEnds(host, options.root, `${installed.folder}/${this.pid}.ends`, launch?.env);
    this.begin('debugged');
  }

  private async fallBack(reason: string): Promise<void> {
    this.tracer = undefined;
    this.begin('events', [`${reason}. These are cuda-gdb’s own events, without arguments, lines or allocations.`]);
    await announceLaunches(this.session.gdb);
  }

  private begin(origin: 'debugged' | 'events', warnings: string[] = []): void {
    this.trace = new Trace({ ...newNotes(this.trace.notes.title, origin), warnings });
    this.events = new DebuggerEvents(this.trace);
    this.hasLog = false;
    this.show(undefined);
  }

  /** `run` in the console starts the program again within the session. */
  private started(pid: number | undefined): void {
    if (!this.tracer) return;
    if (this.pid !== undefined) this.begin('debugged');
    this.pid = pid;
    this.program = 1;
  }

  private logPath(program = this.program): string | undefined {
    if (!this.tracer || this.pid === undefined) return undefined;
    return `${this.tracer.folder}/${this.pid}${program > 1 ? `-${program}` : ''}`;
  }

  private async stopped({ info }: Stop): Promise<void> {
    clearTimeout(this.timer);
    const trace = await this.read();
    if (this.tracer && !this.hasLog && info.thread.kind === 'gpu')
      return this.fallBack('The tracer did not get into this program, or could not write its log');
    const { stops } = trace.notes;
    const finding = info.reason === 'exception' || info.reason === 'signal';
    if (stops.length < MAX_STOP_MARKS) stops.push({ after: trace.calls, label: info.description, finding });
    trace.revision++;
    await this.refresh();
  }

  private async exited(exit: Session['state']['exit'], diagnose: DiagnoseLog): Promise<void> {
    clearTimeout(this.timer);
    const trace = await this.read();
    this.told.add(this.logPath() ?? '');
    const others = this.tracer
      ? await diagnoseOthers(this.session.host, this.tracer.folder, this.told, { ...trace.notes, exit }, diagnose)
      : [];
    if (others.length > 0) Object.assign(trace.notes, { pid: this.pid, others });
    trace.notes.exit = exit;
    trace.revision++;
    await this.refresh();
  }

  private refreshSoon(): void {
    clearTimeout(this.timer);
    const again = () => this.session.state.status === 'running' && this.refreshSoon();
    this.timer = setTimeout(() => {
      if (!this.disposed) this.session.background(this.refresh().then(again));
    }, REFRESH_MS).unref();
  }
}
