import type { z } from 'zod';
import {
  type Broadcast,
  type CallOptions,
  checked,
  type Method,
  type Notice,
  type Owner,
} from '../../protocol/contract';
import { isAbandoned, type Problem, toProblem, WarplensError } from '../../protocol/errors';
import { backgroundProblem } from '../../protocol/messages';
import { sessionState } from '../../protocol/session';
import { targetBeingChecked } from '../../protocol/start';
import type { Connection, Target } from '../../protocol/target';
import { isRefusal } from './backends/cuda-gdb/connection';
import { Session } from './control/session';
import type { Stop } from './control/stop';
import type { Host } from './hosts/host';
import { type ConnectOptions, Machines } from './hosts/machines';
import { Prompts } from './hosts/remote/askpass';
import type { EngineOptions } from './options';
import { Topics } from './topics';
import type { Granted } from './workspace/context';
import { Store } from './workspace/store';

export interface CallContext<Progress, Of extends Owner = Owner> {
  /** The open session that the call names. */
  session: Of extends 'session' ? Session : Session | undefined;
  signal: AbortSignal;
  progress(update: Progress): void;
}

/** Adds methods and session hooks to an engine. */
export type Feature = (engine: Engine) => void;

/** What a feature keeps for each session. Other features are given it as an argument. */
export type PerSession<State> = (session: Session) => State;

type Handler = (params: unknown, options: CallOptions<unknown>) => unknown;

/** Any number of sessions, the methods that serve them, and the topics that belong to none. */
export class Engine extends Topics<'engine'> {
  readonly store: Store;
  readonly granted: Granted = { files: new Set(), folders: new Set(), sources: new Set() };
  readonly prompts: Prompts;
  readonly warn = (problem: Problem) => this.publish(backgroundProblem, problem);
  readonly nextStopId = () => ++this.stopCount;
  private readonly machines: Machines;
  private readonly opened = new Map<number, { session: Session; unsubscribe(): void }>();
  /** By the session that each will replace once its target has passed the check. */
  private readonly candidates = new Map<Session, Session>();
  private readonly handlers = new Map<string, Handler>();
  private readonly sessionHooks: ((session: Session, replaced?: Session) => void)[] = [];
  private readonly closeHooks: (() => unknown)[] = [];
  private readonly jobHosts = new Set<Host>();
  private sessionCount = 0;
  private stopCount = 0;

  constructor(readonly options: EngineOptions) {
    super();
    const { env, cwd, hasWindow } = options;
    const { background } = this;
    this.prompts = new Prompts(this, background);
    this.machines = new Machines({ env, cwd, prompts: hasWindow ? this.prompts : undefined, background });
    this.store = new Store(options.settingsPath, this.warn);
  }

  handle<Schema extends z.ZodType, Result, Progress, Of extends Owner>(
    method: Method<Schema, Result, Progress, Of>,
    handler: (
      params: z.output<Schema>,
      context: CallContext<Progress, Of>,
    ) => NoInfer<Result> | Promise<NoInfer<Result>>,
  ): void {
    if (this.handlers.has(method.name)) throw new Error(`${method.name} is handled twice.`);
    this.handlers.set(method.name, (params, { session: id, signal = new AbortController().signal, onProgress }) => {
      const parsed = checked(method.params, params);
      const session = id === undefined ? undefined : this.opened.get(id)?.session;
      if (!session && method.owner === 'session')
        throw id === undefined
          ? new WarplensError('wrong-state', 'Nothing is being debugged.', 'Launch, attach or open a dump.')
          : new WarplensError('stale', 'The session has ended.');
      return handler(parsed, { session, signal, progress: onProgress ?? (() => {}) } as CallContext<Progress, Of>);
    });
  }

  call<Schema extends z.ZodType, Result, Progress, Of extends Owner>(
    method: Method<Schema, Result, Progress, Of>,
    params: z.input<Schema>,
    ...[options]: Of extends 'session' ? [CallOptions<Progress> & { session: number }] : [CallOptions<Progress>?]
  ): Promise<Result> {
    return this.dispatch(method.name, params, options) as Promise<Result>;
  }

  /** For a client that is not trusted to be typed. */
  async dispatch(name: string, params: unknown, options: CallOptions<unknown> = {}): Promise<unknown> {
    const handler = this.handlers.get(name);
    if (!handler) throw new WarplensError('bad-input', `There is no method ${name}.`);
    try {
      return await handler(params, options);
    } catch (error) {
      throw isRefusal(error) ? new WarplensError('refused', error.message) : error;
    }
  }

  notify<Payload>(notice: Notice<Payload>, payload: NoInfer<Payload>): void {
    this.broadcast({ kind: 'notice', name: notice.name, value: payload });
  }

  override all(): Broadcast[] {
    const ofSessions = this.sessions.flatMap(({ id, topics }) =>
      topics.all().map((sent) => ({ ...sent, session: id })),
    );
    return [...super.all(), ...ofSessions];
  }

  /** For work that nobody awaits: a failure is shown to the user, unless its stop or session has simply ended. */
  readonly background = (work: Promise<unknown>): void => {
    work.catch((error) => {
      const problem = toProblem(error);
      if (!isAbandoned(error) && !['debugger-died', 'connection-lost'].includes(problem.code)) this.warn(problem);
    });
  };

  /** Called with each new session before it starts, to add hooks and listeners. */
  onSession(hook: (session: Session, replaced?: Session) => void): void {
    this.sessionHooks.push(hook);
  }

  /** For what is open without a session. */
  onClose(hook: () => unknown): void {
    this.closeHooks.push(hook);
  }

  /** Like `onSession`, and keeps what `make` returns. */
  perSession<State>(make: (session: Session, replaced?: Session) => State): PerSession<State> {
    const states = new WeakMap<Session, State>();
    this.onSession((session, replaced) => states.set(session, make(session, replaced)));
    return (session) => states.get(session) as State;
  }

  /** The open ones, oldest first. */
  get sessions(): Session[] {
    return [...this.opened.values()].map(({ session }) => session);
  }

  /** The stop that a query names. Throws `stale` if it has ended. */
  stop(id: number): Stop {
    return this.sessionAt(id).stop as Stop;
  }

  sessionAt(stop: number): Session {
    const session = this.sessions.find((open) => open.stop?.info.id === stop);
    if (!session) throw new WarplensError('stale', 'The program has moved on.');
    return session;
  }

  /** The caller closes it. */
  connect(connection: Connection | undefined, options?: ConnectOptions): Promise<Host> {
    if (this.options.connect) return this.options.connect(connection, options);
    const connectHost = () => this.machines.connect(connection, options);
    return this.options.wrapHost ? this.options.wrapHost(connectHost) : connectHost();
  }

  /** For a job outside any session. */
  async withHost<T>(
    connection: Connection | undefined,
    body: (host: Host) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const host = await this.connect(connection, { signal });
    this.jobHosts.add(host);
    try {
      return await body(host);
    } finally {
      this.jobHosts.delete(host);
      await host.close();
    }
  }

  /** A target that fails its check leaves `replaced` as it is. */
  async startSession(target: Target, run: boolean, replaced?: Session): Promise<Session> {
    const session = new Session(++this.sessionCount, target, this);
    if (replaced) {
      this.background(this.dropCandidate(replaced));
      // A program may not exist before its build, which needs the old one gone.
      const builds = target.kind === 'launch' && target.build;
      if (replaced.state.status !== 'failed' && !builds) await this.checkCandidate(session, replaced);
    }
    for (const hook of this.sessionHooks) hook(session, replaced);
    const unsubscribe = session.topics.subscribe((message) => this.broadcast({ ...message, session: session.id }));
    this.opened.set(session.id, { session, unsubscribe });
    if (replaced) this.forget(replaced);
    await replaced?.dispose();
    if (!this.opened.has(session.id)) throw new WarplensError('cancelled', 'Another session has started.');
    await session.start(run);
    return session;
  }

  private async checkCandidate(session: Session, replaced: Session): Promise<void> {
    this.candidates.set(replaced, session);
    replaced.publish(targetBeingChecked, session.target);
    try {
      await session.check();
      session.signal.throwIfAborted();
    } catch (error) {
      const reason = session.signal.aborted ? session.signal.reason : error;
      await session.dispose();
      throw reason;
    } finally {
      if (this.candidates.get(replaced) === session) this.takeCandidate(replaced);
    }
  }

  private takeCandidate(replaced: Session): Session | undefined {
    const candidate = this.candidates.get(replaced);
    if (this.candidates.delete(replaced)) replaced.publish(targetBeingChecked, undefined);
    return candidate;
  }

  private async dropCandidate(replaced: Session): Promise<void> {
    await this.takeCandidate(replaced)?.dispose();
  }

  /** Ends one session and lets go of all that it holds. */
  async closeSession(session: Session): Promise<void> {
    await Promise.all([session.dispose(), this.dropCandidate(session)]);
    this.forget(session);
  }

  /** Ends every session and leaves nothing running. */
  async close(): Promise<void> {
    await Promise.all([
      ...this.closeHooks.map((hook) => hook()),
      ...this.sessions.map((session) => this.closeSession(session)),
      ...[...this.jobHosts].map((host) => host.close()),
    ]);
    if (this.opened.size === 0) await this.machines.disconnectAll();
  }

  private forget({ id }: Session): void {
    this.opened.get(id)?.unsubscribe();
    if (this.opened.delete(id))
      this.broadcast({ kind: 'topic', name: sessionState.name, value: undefined, session: id });
  }
}
