import { EventEmitter } from 'node:events';
import { breakOn } from '../../../protocol/breakpoints';
import type { ThreadRef } from '../../../protocol/coordinates';
import { type Problem, WarplensError } from '../../../protocol/errors';
import type { ProgramExit, ResumeAction, SessionState } from '../../../protocol/session';
import type { Connection, Target } from '../../../protocol/target';
import type { AllocationEnd } from '../backends/cuda-gdb/connection';
import { CudaGdb } from '../backends/cuda-gdb/cuda-gdb';
import { EventStops } from '../backends/cuda-gdb/event-stops';
import type { Host, HostTerminal } from '../hosts/host';
import type { ConnectOptions } from '../hosts/machines';
import type { EngineOptions } from '../options';
import { Topics } from '../topics';
import type { Store } from '../workspace/store';
import { ProgramOutput } from './program-output';
import type { TargetDriver } from './targets/driver';

interface SessionEvents<Stop> {
  changed: [];
  terminal: [terminal: HostTerminal];
  /** Also when a write or a console command has renewed the stop; `info.halt` tells. */
  stopped: [stop: Stop];
  /** `action` is undefined when a script has set the program going. */
  resumed: [action: ResumeAction | undefined];
  exited: [exit: ProgramExit];
  /** cuda-gdb has gone, for whatever reason. The host is still open. */
  ended: [];
  /** The host is about to close. */
  disposed: [];
}

/** What a session is given by whoever starts it. */
export interface SessionServices {
  options: EngineOptions;
  store: Store;
  /** The caller closes it. */
  connect(connection: Connection | undefined, options?: ConnectOptions): Promise<Host>;
  /** For work that nobody awaits: a failure is shown to the user, unless its stop or session has simply ended. */
  background(work: Promise<unknown>): void;
  /** Shows trouble that belongs to no request. */
  warn(problem: Problem): void;
  /** Unique across sessions, so that a stop names its session. */
  nextStopId(): number;
}

/** A session as its own parts see it: its stops, its run control and its target's driver. `Session` puts them together. */
export abstract class SessionCore<Stop = unknown> extends EventEmitter<SessionEvents<Stop>> {
  abstract readonly driver: TargetDriver;
  abstract readonly stop: Stop | undefined;
  abstract state: SessionState;
  readonly gdb = new CudaGdb(() =>
    this.state.status === 'closed' ? new WarplensError('stale', 'The session has ended.') : undefined,
  );
  readonly topics = new Topics<'session'>();
  readonly publish = this.topics.publish.bind(this.topics);
  readonly latest = this.topics.latest.bind(this.topics);
  readonly until = this.topics.until.bind(this.topics);
  readonly options: EngineOptions;
  readonly store: Store;
  readonly connectTo: SessionServices['connect'];
  readonly background: SessionServices['background'];
  readonly warn: SessionServices['warn'];
  readonly nextStopId: SessionServices['nextStopId'];
  readonly output = new ProgramOutput();
  /** The source files that the session has named to the user, and that may therefore be read. */
  readonly namedSources = new Set<string>();
  readonly eventStops = new EventStops(this.gdb, (chosen) => this.publish(breakOn, chosen));
  /** What features add to a launched program's environment, on top of the user's. Null removes a variable. */
  readonly programEnv: Record<string, string | null> = {};
  /** What the user has set or unset in the console. */
  readonly typedEnv: Record<string, string | null> = {};
  /** The user's values of the variables that were changed for cuda-gdb's sake. */
  restoredEnv: Record<string, string | null> = {};
  protected connected: Host | undefined;
  protected readonly over = new AbortController();
  protected ending: Promise<void> | undefined;

  constructor(
    readonly id: number,
    readonly target: Target,
    services: SessionServices,
  ) {
    super();
    this.options = services.options;
    this.store = services.store;
    this.connectTo = services.connect.bind(services);
    this.background = services.background;
    this.warn = services.warn;
    this.nextStopId = services.nextStopId;
    this.setMaxListeners(0);
  }

  get host(): Host {
    if (!this.connected) throw new WarplensError('wrong-state', 'The session is not connected to its machine.');
    return this.connected;
  }

  /** Fires when the session starts to end. */
  get signal(): AbortSignal {
    return this.over.signal;
  }

  /** Whether cuda-gdb is there to take commands. */
  get alive(): boolean {
    return this.gdb.started && !this.ending;
  }

  update(changes: Partial<SessionState>): void {
    if (this.ending) return;
    this.state = { ...this.state, ...changes };
    this.emit('changed');
  }

  abstract detach(): Promise<void>;

  /** Set where allocations are logged: the live one that holds an address. */
  allocationAt?(address: bigint): Promise<{ address: bigint; bytes: number } | undefined>;
  /** Set where the tracer lists them. */
  allocationEnds?(): Promise<AllocationEnd[]>;

  /** Set where symbols are loaded only when needed: makes a host thread's stack readable before it is listed. */
  beforeHostStack?(stop: Stop, thread: ThreadRef): Promise<void>;
}
