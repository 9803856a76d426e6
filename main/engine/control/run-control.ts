import type { MiReply } from '../../../gdbmi/client';
import { consoleCommand } from '../../../gdbmi/commands';
import { tuple } from '../../../gdbmi/records';
import { decodeFrame } from '../../../gdbmi/replies';
import type { Focus, Scope, ThreadRef } from '../../../protocol/coordinates';
import { WarplensError } from '../../../protocol/errors';
import type { ResumeAction, Selection, StopInfo } from '../../../protocol/session';
import type { Connection } from '../backends/cuda-gdb/connection';
import { ignoreRefusal, type ScopedTransaction, type Send } from '../backends/cuda-gdb/connection';
import { askFocus, DebuggerFocus } from '../backends/cuda-gdb/focus';
import { firstUserFrame, frameToShow, listFrames } from '../backends/cuda-gdb/frames';
import { describeHalt, type Expected, type Halt } from '../backends/cuda-gdb/halt';
import { throttled } from '../throttle';
import { Pausing } from './pausing';
import { Scheduler } from './scheduler';
import type { Session } from './session';
import { type OwnSignal, ownSignal } from './signals';
import { type Line, Stop } from './stop';

const COMMANDS: Record<ResumeAction, string> = {
  continue: '-exec-continue',
  over: '-exec-next',
  into: '-exec-step',
  out: '-exec-finish',
  'over-instruction': '-exec-next-instruction',
  'into-instruction': '-exec-step-instruction',
};

/** Longer than the gap between two slices of a sweep. */
const REFOCUS_MS = 20;

/**
 * `resume` continues the program as if it had not stopped. A step that the stop has cut short goes on with another
 * action instead, or has `arrived` and is shown as the end of that step.
 */
export type Verdict = 'resume' | 'arrived' | { action: ResumeAction; scope: Scope } | undefined;

/** Looks at a stop before the user sees it. */
export type StopFilter = (stop: Stop) => Promise<Verdict>;

/** Runs and stops a session's program, and turns each halt into a `Stop`. */
export class RunControl {
  readonly filters: StopFilter[] = [];
  /** Ahead of the filters, for stops that Warplens itself has caused. After a verdict, no filter sees the stop. */
  readonly screens: StopFilter[] = [];
  /** What these send goes out in the selected scope, just ahead of each step. */
  readonly beforeStep: ((gdb: Connection, action: ResumeAction, from: Selection) => void)[] = [];
  /** Awaited before the user is shown a thread: that of a stop, or one that they choose. */
  readonly beforeSelecting: ((stop: Stop, thread: ThreadRef) => Promise<void>)[] = [];
  /** Finds a GPU exception that cuda-gdb has not reported, though it has stopped. That then becomes the stop. */
  exceptionBehind?: (stop: Stop) => Promise<{ name: string; thread: Focus } | undefined>;
  stop: Stop | undefined;
  halts = 0;
  lastAction: ResumeAction | undefined;
  /** The program has not had it yet, and gets it when it is next continued. Steps leave it waiting. */
  heldSignal: OwnSignal | undefined;
  private readonly line: Line;
  private readonly pausing: Pausing;
  private stopsAtEntry = false;

  constructor(private readonly session: Session) {
    this.line = {
      gdb: session.gdb,
      scheduler: new Scheduler(throttled(REFOCUS_MS, () => this.refocus())),
      focus: new DebuggerFocus(),
    };
    this.pausing = new Pausing(session, this.line, this);
    // While a target loads, its driver watches for the first stop.
    const inCharge = () => session.state.status !== 'starting' && session.alive;
    session.gdb
      .on('running', () => inCharge() && this.markRunning())
      .on('stopped', (halt) => inCharge() && session.background(this.halted(halt)))
      .on('exited', (exit) => inCharge() && this.exited(exit))
      .on('resumeFailed', (message) => inCharge() && session.background(this.recoverStop(message)));
  }

  get busy(): boolean {
    return this.line.scheduler.busy;
  }

  async start(stopAtEntry: boolean): Promise<void> {
    this.stopsAtEntry = stopAtEntry;
    this.markRunning();
    await this.line.gdb.send(stopAtEntry ? '-exec-run --start' : '-exec-run');
  }

  /** `before` runs in the selected scope just ahead of the command. */
  async resume(action: ResumeAction, before?: (send: Send) => Promise<unknown>): Promise<void> {
    const { stop, selection } = this.requireStop('resume');
    this.lastAction = action;
    this.markRunning();
    await this.line.scheduler.run({ priority: 'control' }, async () => {
      try {
        // Continuing needs no particular thread, and the selected one may be unable to take the focus.
        if (action !== 'continue') {
          const moved = this.line.focus.moveTo(this.tracked, scopeOf(selection));
          // A step behind a switch that fails would move another warp. One that has worked at this stop works again.
          if (stop.tookFocus(selection.thread)) moved.catch(() => {});
          else await moved;
          for (const hook of this.beforeStep) hook(this.line.gdb, action, selection);
        }
        if (before) await before(this.line.gdb.send);
        await this.go(action === 'continue' ? await this.continuation() : COMMANDS[action]);
      } catch (error) {
        if (this.session.alive) this.announce(this.renew(stop), selection);
        throw error;
      }
    });
  }

  async pause(): Promise<void> {
    if (this.session.state.status === 'running') await this.pausing.pause('shown');
  }

  /** Runs something that cuda-gdb refuses while the program runs. A running program is paused for it, unseen. */
  whilePaused<T>(body: () => Promise<T>): Promise<T> {
    const runs = this.session.state.status === 'running' && !this.stop;
    return runs ? this.pausing.atNextHalt(body) : this.line.scheduler.run({ priority: 'control' }, body);
  }

  async select(stop: Stop, thread: ThreadRef, level?: number): Promise<Selection> {
    const options = { priority: 'control' } as const;
    const [frames] = await Promise.all([
      listFrames(stop, thread, level ?? 0, level === undefined ? undefined : 1, options),
      this.prepareFor(stop, thread),
    ]);
    const frame = level === undefined ? firstUserFrame(frames) : frames[0];
    if (!frame) throw new WarplensError('bad-input', `The thread has no frame ${level ?? 0}.`);
    // Within the turn, or a console command that is next in line would run in the old selection and bring it back.
    const confirm = async (tx: ScopedTransaction) => {
      stop.signal.throwIfAborted();
      const selection = { thread: tx.thread, frame };
      this.session.update({ selection });
      return selection;
    };
    return stop.read({ thread, frame: frame.level }, confirm, options);
  }

  /**
   * Runs something that may write, call a function or move the focus, in `scope` or else the selected one. The stop
   * ends and a new one takes its place. With `followFocus`, the selection goes where cuda-gdb's focus went.
   */
  modify<T>(body: (gdb: Connection) => Promise<T>, options: { scope?: Scope; followFocus?: boolean } = {}): Promise<T> {
    return this.line.scheduler.run({ priority: 'control' }, async () => {
      const { stop, selection } = this.requireStop();
      await this.line.focus.moveTo(this.tracked, options.scope ?? scopeOf(selection));
      stop.end();
      try {
        this.allowCalls(true);
        return await body({
          version: this.line.gdb.version,
          send: async (command) => {
            const reply = await this.line.gdb.send(command);
            // `*running` may come a moment later, and until it stops cuda-gdb may answer nothing more.
            if (reply.class === 'running' && this.stop === stop) this.markRunning();
            // In the console, gdb's rule holds: the signal is dropped.
            if (reply.class === 'running') this.heldSignal = undefined;
            return reply;
          },
        });
      } finally {
        this.line.focus.assume(undefined);
        if (this.stop === stop && this.session.alive) {
          this.allowCalls(false);
          const moved = options.followFocus ? await this.askSelection() : selection;
          if (this.stop === stop && moved) this.announce(this.renew(stop), moved);
          else if (this.stop === stop) this.exited({});
        }
      }
    });
  }

  /** The program has stopped, or a target was loaded already stopped. */
  async halted(halt: Halt, expected: Expected = this.stopsAtEntry ? 'entry' : undefined): Promise<void> {
    this.endStop();
    this.stopsAtEntry = false;
    const { details, unseen, mustShow } = this.pausing.readHalt(halt, expected);
    const count = ++this.halts;
    const thread = halt.thread ?? (await askFocus(this.line.gdb));
    if (!thread) throw new WarplensError('refused', 'cuda-gdb stopped without a thread to show.');
    const info: StopInfo = { id: this.session.nextStopId(), halt: count, thread, ...details };
    const stop = new Stop(this.session, info, halt, this.lastAction, this.line);
    this.stop = stop;
    this.line.focus.assume(thread, 0);
    this.allowCalls(false);
    await this.pausing.runWaitingWork();
    const verdict = (await this.becameException(stop)) ? undefined : unseen ? 'resume' : await this.filtered(stop);
    if (this.stop !== stop) return;
    if (verdict === 'arrived') Object.assign(info, { breakpoint: undefined }, describeHalt({ cause: 'step' }));
    if (verdict && verdict !== 'arrived' && !mustShow && !this.pausing.requested) {
      this.markRunning();
      await this.line.scheduler.run({ priority: 'control' }, async () => {
        if (verdict !== 'resume') await this.line.focus.moveTo(this.tracked, verdict.scope);
        await this.go(COMMANDS[verdict === 'resume' ? 'continue' : verdict.action]);
      });
    } else {
      this.pausing.forgetRequest();
      const [frame] = await Promise.all([frameToShow(stop), this.prepareFor(stop, info.thread)]);
      if (info.reason === 'signal') this.heldSignal = await ownSignal(stop);
      if (info.reason === 'signal' && this.heldSignal) info.description += '. Continue delivers it';
      this.announce(stop, { thread: info.thread, frame });
    }
  }

  /** The debugger has gone or is going. */
  abandon(): void {
    this.endStop();
    void this.pausing.runWaitingWork();
  }

  /** Brings the focus back once sweeps have left it elsewhere, so that the next step need not wait for that. */
  private refocus(): void {
    const { stop, state } = this.session;
    if (!stop || !state.selection || !state.abilities.live || this.busy || this.line.focus.isOn(state.selection.thread))
      return;
    if (stop.tookFocus(state.selection.thread) === false) return;
    stop.read(scopeOf(state.selection), async () => {}, { priority: 'idle' }).catch(() => {});
  }

  private get tracked(): Connection {
    return this.line.focus.watching(this.line.gdb);
  }

  /** The command that continues. gdb's `signal` is for the thread that has the focus, and lets all of them run. */
  private async continuation(): Promise<string> {
    const held = this.heldSignal;
    this.heldSignal = undefined;
    if (!held) return COMMANDS.continue;
    await this.line.focus.moveTo(this.tracked, { thread: held.thread, frame: 0 });
    return consoleCommand(`signal ${held.name} &`);
  }

  private go(command: string): Promise<MiReply> {
    this.allowCalls(true);
    this.line.focus.assume(undefined);
    this.pausing.noteGoingOn();
    return this.line.gdb.send(command);
  }

  /** Looking at a value must never run the program. Breakpoint conditions and the console may. */
  private allowCalls(allowed: boolean): void {
    this.line.gdb.send(`-gdb-set may-call-functions ${allowed ? 'on' : 'off'}`).catch(() => {});
  }

  private prepareFor(stop: Stop, thread: ThreadRef): Promise<unknown> {
    return Promise.all(this.beforeSelecting.map((hook) => hook(stop, thread)));
  }

  private async becameException(stop: Stop): Promise<boolean> {
    const exception = await this.exceptionBehind?.(stop).catch(() => undefined);
    if (!exception) return false;
    const told = describeHalt({ cause: 'signal', exception: { name: exception.name } });
    Object.assign(stop.info, { breakpoint: undefined, signal: undefined, thread: exception.thread }, told);
    // That is the host's.
    stop.halt.frame = undefined;
    return true;
  }

  private async filtered(stop: Stop): Promise<Verdict> {
    let outcome: Verdict;
    for (const filter of [...this.screens, ...this.filters]) {
      const verdict = filter(stop);
      this.session.background(verdict);
      outcome = (await verdict.catch(() => undefined)) ?? outcome;
      if (outcome && this.screens.includes(filter)) break;
    }
    return outcome;
  }

  private async recoverStop(message: string): Promise<void> {
    this.session.background(Promise.reject(new WarplensError('refused', message)));
    if (this.session.state.status !== 'running') return;
    const selection = await this.askSelection().catch(ignoreRefusal);
    if (selection && !this.stop) await this.halted({ cause: 'step' });
  }

  private async askSelection(): Promise<Selection | undefined> {
    const [reply, thread] = await Promise.all([
      this.line.gdb.send('-stack-info-frame').catch(ignoreRefusal),
      askFocus(this.line.gdb),
    ]);
    const frame = tuple(reply?.fields, 'frame');
    return thread && frame && { thread, frame: decodeFrame(frame) };
  }

  private renew(old: Stop): Stop {
    old.end();
    this.allowCalls(false);
    this.stop = new Stop(this.session, { ...old.info, id: this.session.nextStopId() }, old.halt, old.after, this.line);
    return this.stop;
  }

  private announce(stop: Stop, selection: Selection): void {
    if (this.stop !== stop) return;
    this.session.update({ status: 'stopped', stop: stop.info, selection, activity: undefined });
    this.session.emit('stopped', stop);
  }

  private markRunning(): void {
    this.endStop();
    if (this.session.state.status === 'running') return;
    this.session.update({
      status: 'running',
      stop: undefined,
      selection: undefined,
      exit: undefined,
      activity: undefined,
    });
    this.session.emit('resumed', this.lastAction);
  }

  private exited(exit: NonNullable<Session['state']['exit']>): void {
    this.abandon();
    this.stopsAtEntry = false;
    this.heldSignal = undefined;
    this.pausing.forgetRequest();
    this.session.update({ status: 'exited', exit, stop: undefined, selection: undefined, pid: undefined });
    this.session.emit('exited', exit);
  }

  private endStop(): void {
    this.stop?.end();
    this.stop = undefined;
  }

  private requireStop(purpose?: 'resume'): { stop: Stop; selection: Selection } {
    const { status, selection, abilities } = this.session.state;
    if (purpose === 'resume' && !abilities.live) {
      throw new WarplensError('unsupported', 'A dump cannot run.', 'Launch the program to step through it.');
    }
    if (status !== 'stopped' || !this.stop || !selection)
      throw new WarplensError('wrong-state', 'The program is not stopped.');
    return { stop: this.stop, selection };
  }
}

const scopeOf = ({ thread, frame }: Selection): Scope => ({ thread, frame: frame.level });
