import { z } from 'zod';
import { integer } from '../../../../gdbmi/records';
import { targetTitle } from '../../../../protocol/target';
import { TRACER_PREFERENCE } from '../../../../protocol/trace';
import { attached } from '../../attached';
import { ignoreRefusal } from '../../focus';
import type { Session } from '../../session';
import type { Stop } from '../../stop';
import { resolveLaunch } from '../../targets/resolve-launch';
import { findingsBoard } from '../findings/board';
import { diagnoseTrace } from './diagnose';
import { DebuggerEvents } from './events';
import { type InstalledTracer, installTracer } from './install';
import { catchUp } from './log-file';
import { newNotes } from './notes';
import { shelf } from './shown';
import { resolveSymbols } from './symbols';
import { Trace } from './trace';

/** Between looks at a running program's log, and after a step, so that someone who steps on never waits for one. */
const REFRESH_MS = 300;
const MAX_STOP_MARKS = 1000;

/** Keeps a session's trace up to date: from the tracer's log, or else from cuda-gdb's events. */
export class LiveTrace {
  trace: Trace;
  tracer: InstalledTracer | undefined;
  private events: DebuggerEvents;
  private logPath: string | undefined;
  private hasLog = false;
  private reading: Promise<unknown> = Promise.resolve();
  private resolving: Promise<unknown> = Promise.resolve();
  private diagnosed = '';
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly session: Session) {
    this.trace = new Trace(newNotes(targetTitle(session.target), 'debugged'));
    this.events = new DebuggerEvents(this.trace);
  }

  follow(): void {
    const { session } = this;
    const board = findingsBoard(session);
    session.hooks.configure.push(() => this.configure());
    session.on('record', (record) => {
      if ('text' in record) this.events.hear(record.text);
      else if (record.class === 'thread-group-started') this.started(integer(record.fields, 'pid'));
    });
    session.on('resumed', () => this.refreshSoon());
    let halt = 0;
    session.on('stopped', (stop) => {
      if (stop.info.reason === 'step' || stop.info.halt === halt) this.refreshSoon();
      else board.track('Reading the log of driver calls', this.stopped(stop));
      halt = stop.info.halt;
    });
    session.on('exited', (exit) => board.track('Reading the log of driver calls', this.exited(exit)));
    session.on('ended', () => this.refreshSoon());
    session.on('disposed', () => clearTimeout(this.timer));
  }

  /** Brings the records up to date, which takes no turn with cuda-gdb. */
  read(): Promise<Trace> {
    const reading = this.reading.then(async () => {
      const { trace, events, logPath } = this;
      if (logPath) this.hasLog = await catchUp(this.session.host, logPath, trace);
      events.placeMessages();
      return trace;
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
    const state = `${trace.id} ${trace.failures.length} ${trace.notes.frames.size} ${trace.notes.exit !== undefined}`;
    if (this.hasLog && state !== this.diagnosed) findingsBoard(this.session).post('trace', diagnoseTrace(trace));
    this.diagnosed = state;
    shelf(this.session.engine).publish();
    return trace;
  }

  private async configure(): Promise<void> {
    const { engine, target, host } = this.session;
    const switchedOff = engine.options.env.WARPLENS_TRACER === '0';
    const wanted = !switchedOff && engine.store.get(`window.${TRACER_PREFERENCE}`, z.boolean(), true);
    const installed =
      target.kind !== 'launch'
        ? 'The tracer cannot enter a running program'
        : !wanted
          ? 'The tracer is switched off'
          : await installTracer(host, engine.options.root, await resolveLaunch(host, target));
    if (typeof installed === 'string') return this.fallBack(installed);
    this.tracer = installed;
    Object.assign(this.session.programEnv, installed.env);
    this.begin('debugged');
  }

  private async fallBack(reason: string): Promise<void> {
    this.tracer = this.logPath = undefined;
    this.begin('events', [`${reason}. These are cuda-gdb’s own events, without arguments, lines or allocations.`]);
    await this.session.send('-gdb-set cuda kernel_events application').catch(ignoreRefusal);
  }

  private begin(origin: 'debugged' | 'events', warnings: string[] = []): void {
    this.trace = new Trace({ ...newNotes(this.trace.notes.title, origin), warnings });
    this.events = new DebuggerEvents(this.trace);
    this.hasLog = false;
    if (this.session.engine.session === this.session) shelf(this.session.engine).setLive(this.trace);
  }

  /** `run` in the console starts the program again within the session. */
  private started(pid: number | undefined): void {
    if (!this.tracer) return;
    if (this.logPath) this.begin('debugged');
    this.logPath = `${this.tracer.folder}/${pid}`;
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

  private async exited(exit: Session['state']['exit']): Promise<void> {
    clearTimeout(this.timer);
    const trace = await this.read();
    trace.notes.exit = exit;
    trace.revision++;
    await this.refresh();
  }

  private refreshSoon(): void {
    clearTimeout(this.timer);
    const again = () => this.session.state.status === 'running' && this.refreshSoon();
    this.timer = setTimeout(() => {
      if (this.session.engine.session === this.session) this.session.engine.background(this.refresh().then(again));
    }, REFRESH_MS).unref();
  }
}

export const liveTrace = attached((session: Session) => new LiveTrace(session));
