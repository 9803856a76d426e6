import { EventEmitter } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { MiReply } from '../../../gdbmi/client';
import { consoleCommand } from '../../../gdbmi/commands';
import { integer, type MiAsyncRecord, type MiStreamRecord } from '../../../gdbmi/records';
import { toProblem, WarplensError } from '../../../protocol/errors';
import type { ProgramExit, ResumeAction, SessionState } from '../../../protocol/session';
import type { Target } from '../../../protocol/target';
import type { DebuggerProcess } from '../backends/cuda-gdb/debugger-process';
import { type DebuggerRequest, startDebugger } from '../backends/cuda-gdb/find-debugger';
import { ignoreRefusal } from '../backends/cuda-gdb/focus';
import type { Engine } from '../engine';
import type { Host, HostTerminal } from '../hosts/host';
import { RunControl } from './run-control';
import type { Stop } from './stop';
import { driverFor, type TargetDriver } from './targets';

interface SessionEvents {
  changed: [];
  /** Everything that cuda-gdb sends but replies, and the command that it was working on. */
  record: [record: MiAsyncRecord | MiStreamRecord, during: string | undefined];
  /** Every line to and from cuda-gdb. */
  traffic: [direction: 'sent' | 'received', line: string];
  terminal: [terminal: HostTerminal];
  /** Also when a write or a console command has renewed the stop; `info.halt` tells. */
  stopped: [stop: Stop];
  /** `action` is undefined for the first run. */
  resumed: [action: ResumeAction | undefined];
  exited: [exit: ProgramExit];
  /** cuda-gdb has gone, for whatever reason. The host is still open. */
  ended: [];
  /** The host is about to close. */
  disposed: [];
}

type Hook = () => Promise<unknown> | unknown;

/** Each list runs in order, and a hook that throws fails the start. */
interface SessionHooks {
  /** The host is connected; the target is not yet checked. */
  connected: Hook[];
  /** cuda-gdb is up, and the program or dump not yet loaded. The place for settings and `programEnv`. */
  configure: Hook[];
  /** The target is loaded and not running. The place for breakpoints. */
  loaded: Hook[];
  /** The program is about to be started for the first time. */
  beforeRun: Hook[];
}

const SETTINGS = [
  'print frame-arguments none',
  'print elements 200',
  'width 0',
  'height 0',
  'breakpoint pending on',
  'debuginfod enabled off',
  'host-charset UTF-8',
  'target-charset UTF-8',
];

/** How long cuda-gdb gets to let go of the program before it is killed. Detaching from a GPU takes about a second. */
const LEAVE_MS = { detach: 10_000, kill: 2000 };

/** One cuda-gdb and one target, from start to end. */
export class Session extends EventEmitter<SessionEvents> {
  state: SessionState;
  readonly control = new RunControl(this);
  readonly hooks: SessionHooks = { connected: [], configure: [], loaded: [], beforeRun: [] };
  /** What features add to a launched program's environment, on top of the user's. Null removes a variable. */
  readonly programEnv: Record<string, string | null> = {};
  /** The user's values of the variables that were changed for cuda-gdb's sake. */
  restoredEnv: Record<string, string | null> = {};
  /** What features add to cuda-gdb's command line, in a `connected` hook. */
  readonly debuggerArgs: string[] = [];
  /** Set while a console command may be running the program, which blocks cuda-gdb's input. */
  runsInForeground = false;
  readonly driver: TargetDriver;
  private connected: Host | undefined;
  private process: DebuggerProcess | undefined;
  private readonly over = new AbortController();
  private starting: Promise<unknown> = Promise.resolve();
  /** A cuda-gdb that is attaching is not cut short: it would leave the process half changed. */
  private attaching: Promise<void> = Promise.resolve();
  private ending: Promise<void> | undefined;
  private disposing: Promise<void> | undefined;

  constructor(
    readonly engine: Engine,
    id: number,
    readonly target: Target,
  ) {
    super();
    this.setMaxListeners(0);
    this.driver = driverFor(this, target);
    this.state = { id, target, status: 'starting', abilities: this.driver.abilities };
  }

  get host(): Host {
    if (!this.connected) throw new WarplensError('wrong-state', 'The session is not connected to its machine.');
    return this.connected;
  }

  /** The stop that the user sees, if the program is stopped. */
  get stop(): Stop | undefined {
    return this.state.status === 'stopped' ? this.control.stop : undefined;
  }

  /** Fires when the session starts to end. */
  get signal(): AbortSignal {
    return this.over.signal;
  }

  /** Whether cuda-gdb is there to take commands. */
  get alive(): boolean {
    return this.process !== undefined && !this.ending;
  }

  /** For commands whose answer does not depend on the focus and which do not move it. All others go through a `Stop`. */
  send(command: string): Promise<MiReply> {
    if (!this.process) return Promise.reject(new WarplensError('wrong-state', 'cuda-gdb is not running.'));
    return this.process.send(command).catch((error) => {
      throw this.state.status === 'closed' ? new WarplensError('stale', 'The session has ended.') : error;
    });
  }

  update(changes: Partial<SessionState>): void {
    if (this.ending) return;
    this.state = { ...this.state, ...changes };
    this.emit('changed');
  }

  /** Refuses a target that cannot work, while another session is still the current one. `start` keeps the connection. */
  async check(): Promise<void> {
    await this.connect();
    this.throwIfEnded();
    await this.driver.check();
  }

  async start(run: boolean): Promise<void> {
    try {
      this.starting = this.load();
      await this.starting;
      if (run && this.state.status === 'ready') await this.run();
    } catch (error) {
      if (this.state.status === 'closed') throw new WarplensError('cancelled', 'The session was ended.');
      await this.fail(error);
      throw error;
    }
  }

  /** Starts a program that is `ready`. */
  async run(): Promise<void> {
    try {
      await this.runHooks('beforeRun');
      await this.driver.run?.();
    } catch (error) {
      await this.fail(error);
      throw error;
    }
  }

  /** Ends the session for a reason that the user must read. */
  fail(error: unknown): Promise<void> {
    return this.finish({ status: 'failed', problem: toProblem(error) });
  }

  /** Kills or detaches, and ends cuda-gdb. The host stays open, so that sources can still be read. */
  end(): Promise<void> {
    return this.finish({ status: 'closed' });
  }

  dispose(): Promise<void> {
    this.disposing ??= this.end().then(async () => {
      this.emit('disposed');
      await this.connected?.close();
      await this.starting.catch(() => {});
    });
    return this.disposing;
  }

  private async connect(): Promise<void> {
    this.connected ??= await this.engine.connect(this.target.connection, {
      signal: this.signal,
      onActivity: (activity) => this.update({ activity }),
    });
    if (this.ending) await this.connected.close();
  }

  private async load(): Promise<void> {
    await this.connect();
    await this.runHooks('connected');
    const plan = await this.driver.check();
    this.update({ workspace: plan.workspace, activity: 'Starting cuda-gdb' });
    const started = this.startDebugger([...this.debuggerArgs, ...(plan.debuggerArgs ?? [])], plan.forProgram);
    if (this.target.kind === 'attach') this.attaching = started.catch(() => {});
    await started;
    await Promise.all(SETTINGS.map((setting) => this.send(`-gdb-set ${setting}`).catch(ignoreRefusal)));
    // Or an internal error leaves cuda-gdb's own core file in the user's folder.
    await this.send(consoleCommand('maint set internal-error corefile no')).catch(ignoreRefusal);
    await this.runHooks('configure');
    const halt = await this.driver.load();
    await this.runHooks('loaded');
    if (halt) await this.control.halted(halt.fields, halt.reason);
    else this.update({ status: 'ready', activity: undefined });
  }

  private async runHooks(name: keyof SessionHooks): Promise<void> {
    for (const hook of this.hooks[name]) {
      this.throwIfEnded();
      await hook();
    }
    this.throwIfEnded();
  }

  private throwIfEnded(): void {
    if (this.ending) throw new WarplensError('cancelled', 'The session was ended.');
  }

  private async startDebugger(args: string[], forProgram: DebuggerRequest['forProgram']): Promise<void> {
    const request = { path: this.target.debugger, root: this.engine.options.root, args, forProgram };
    const { process, path, version, programEnv } = await startDebugger(this.host, request, {
      onRecord: (record, during) => this.onRecord(record, during),
      onTraffic: (direction, line) => this.emit('traffic', direction, line),
      onUnresponsive: (unresponsive) => this.update({ unresponsive: unresponsive && !this.runsInForeground }),
    });
    this.process = process;
    if (this.ending) await this.leave(process, 'starting');
    this.throwIfEnded();
    this.restoredEnv = programEnv;
    void process.gone.then((error) => this.fail(error));
    this.update({ debugger: { path, version } });
  }

  private onRecord(record: MiAsyncRecord | MiStreamRecord, during: string | undefined): void {
    // The process of a dump, or behind a cuda-gdbserver, is not on the host, where its id may be another's.
    const ownsProcess = this.target.kind === 'launch' || this.target.kind === 'attach';
    if (record.kind === 'notify' && record.class === 'thread-group-started' && ownsProcess) {
      // A second one is a child that is followed.
      const first = this.state.pid === undefined || (this.target.kind === 'launch' && this.target.followChild);
      if (first) this.update({ pid: integer(record.fields, 'pid') });
    }
    this.emit('record', record, during);
    // While a target loads, its driver watches for the first stop.
    if (record.kind === 'exec' && this.state.status !== 'starting' && !this.ending) this.control.onRecord(record);
  }

  private finish(outcome: Pick<SessionState, 'status' | 'problem'>): Promise<void> {
    if (this.ending) return this.ending;
    const { status } = this.state;
    const gone = { stop: undefined, selection: undefined, activity: undefined, unresponsive: undefined };
    this.state = { ...this.state, ...gone, ...outcome };
    this.ending = (this.process ? this.leave(this.process, status) : this.attaching).then(async () => {
      await this.driver.recover?.();
      this.emit('ended');
    });
    this.over.abort(new WarplensError('cancelled', 'The session was ended.'));
    this.control.abandon();
    this.emit('changed');
    return this.ending;
  }

  private async leave(process: DebuggerProcess, status: SessionState['status']): Promise<void> {
    const politely = async () => {
      await this.driver.release?.(status === 'running');
      await process.send('-gdb-exit');
    };
    politely().catch(() => {});
    await Promise.race([
      process.gone,
      delay(LEAVE_MS[this.state.abilities.detaches ? 'detach' : 'kill'], 0, { ref: false }),
    ]);
    process.kill();
    await process.gone;
  }
}
