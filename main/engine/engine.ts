import { z } from 'zod';
import { MiError } from '../../gdbmi/client';
import type { CallOptions, Method, Notice, Topic } from '../../protocol/contract';
import { isAbandoned, toProblem, WarplensError } from '../../protocol/errors';
import { backgroundProblem } from '../../protocol/messages';
import { sessionState } from '../../protocol/session';
import { targetBeingChecked } from '../../protocol/start';
import type { Connection, Target } from '../../protocol/target';
import { Session } from './control/session';
import type { Stop } from './control/stop';
import { type ConnectOptions, connect, disconnectAll } from './hosts/connect';
import type { Host } from './hosts/host';
import { Store } from './workspace/store';

export interface EngineOptions {
  /** The user's environment and folder, free of anything that Electron added. */
  env: Record<string, string>;
  cwd: string;
  /** The folder that holds `assets/` and `dist/`. */
  root: string;
  /** Without one, nothing is remembered. */
  settingsPath?: string;
  /** Questions, such as ssh's for a password, go to the window instead of the terminal. */
  hasWindow?: boolean;
  /** A program that is launched reads Warplens's own standard input, as it does on the command line. */
  passesInput?: boolean;
  /** Lets tests record a machine, or replay one. */
  wrapHost?(connectHost: () => Promise<Host>): Promise<Host>;
}

export interface CallContext<Progress> {
  signal: AbortSignal;
  progress(update: Progress): void;
}

/** Adds methods, topics and session hooks to an engine. */
export type Feature = (engine: Engine) => void;

export type Broadcast = { kind: 'topic' | 'notice'; name: string; value: unknown };

type Handler = (params: unknown, context: CallContext<unknown>) => unknown;

/** One window's, or one command's, debugger: at most one session at a time, and the features that serve it. */
export class Engine {
  readonly store: Store;
  private current: Session | undefined;
  /** Takes the current session's place once its target has passed the check. */
  private candidate: Session | undefined;
  private readonly handlers = new Map<string, Handler>();
  private readonly topics = new Map<string, unknown>();
  private readonly listeners = new Set<(message: Broadcast) => void>();
  private readonly sessionHooks: ((session: Session) => void)[] = [];
  private readonly jobHosts = new Set<Host>();
  private sessionCount = 0;
  private stopCount = 0;

  constructor(
    readonly options: EngineOptions,
    features: Feature[],
  ) {
    this.store = new Store(options.settingsPath);
    this.store.onProblem = (problem) => this.publish(backgroundProblem, problem);
    for (const problem of this.store.unreported) this.store.onProblem(problem);
    for (const feature of features) feature(this);
  }

  handle<Schema extends z.ZodType, Result, Progress>(
    method: Method<Schema, Result, Progress>,
    handler: (params: z.output<Schema>, context: CallContext<Progress>) => NoInfer<Result> | Promise<NoInfer<Result>>,
  ): void {
    if (this.handlers.has(method.name)) throw new Error(`${method.name} is handled twice.`);
    this.handlers.set(method.name, (params, context) => {
      const parsed = method.params.safeParse(params);
      if (!parsed.success) throw new WarplensError('bad-input', z.prettifyError(parsed.error).replaceAll('✖ ', ''));
      return handler(parsed.data, context);
    });
  }

  call<Schema extends z.ZodType, Result, Progress>(
    method: Method<Schema, Result, Progress>,
    params: z.input<Schema>,
    options?: CallOptions<Progress>,
  ): Promise<Result> {
    return this.dispatch(method.name, params, options) as Promise<Result>;
  }

  /** For a client that is not trusted to be typed. */
  async dispatch(name: string, params: unknown, options: CallOptions<unknown> = {}): Promise<unknown> {
    const handler = this.handlers.get(name);
    if (!handler) throw new WarplensError('bad-input', `There is no method ${name}.`);
    const { signal = new AbortController().signal, onProgress = () => {} } = options;
    try {
      return await handler(params, { signal, progress: onProgress });
    } catch (error) {
      throw error instanceof MiError ? new WarplensError('refused', error.message) : error;
    }
  }

  publish<Value>(topic: Topic<Value>, value: NoInfer<Value>): void {
    this.topics.set(topic.name, value);
    this.broadcast({ kind: 'topic', name: topic.name, value });
  }

  latest<Value>(topic: Topic<Value>): Value {
    return this.topics.has(topic.name) ? (this.topics.get(topic.name) as Value) : topic.initial;
  }

  notify<Payload>(notice: Notice<Payload>, payload: NoInfer<Payload>): void {
    this.broadcast({ kind: 'notice', name: notice.name, value: payload });
  }

  /** Gives the listener every topic's value at once, then all that follows. Returns how to stop. */
  subscribe(listener: (message: Broadcast) => void): () => void {
    for (const [name, value] of this.topics) listener({ kind: 'topic', name, value });
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Resolves with the topic's value, now or later, that passes the test. */
  until<Value>(topic: Topic<Value>, test: (value: Value) => unknown, signal?: AbortSignal): Promise<Value> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const check = () => {
        const value = this.latest(topic);
        if (!test(value)) return;
        this.listeners.delete(check);
        resolve(value);
      };
      this.listeners.add(check);
      signal?.addEventListener('abort', () => {
        this.listeners.delete(check);
        reject(signal.reason);
      });
      check();
    });
  }

  /** For work that nobody awaits: a failure is shown to the user, unless its stop or session has simply ended. */
  background(work: Promise<unknown>): void {
    work.catch((error) => {
      if (!isAbandoned(error) && !['debugger-died', 'connection-lost'].includes(toProblem(error).code))
        this.publish(backgroundProblem, toProblem(error));
    });
  }

  /** Called with each new session before it starts, to add hooks and listeners and to reset the feature's topics. */
  onSession(hook: (session: Session) => void): void {
    this.sessionHooks.push(hook);
  }

  get session(): Session | undefined {
    return this.current;
  }

  requireSession(): Session {
    if (!this.current)
      throw new WarplensError('wrong-state', 'Nothing is being debugged.', 'Launch, attach or open a dump.');
    return this.current;
  }

  /** The stop that a query names. Throws `stale` if it has ended. */
  stop(id: number): Stop {
    const stop = this.current?.stop;
    if (stop?.info.id !== id) throw new WarplensError('stale', 'The program has moved on.');
    return stop;
  }

  /** The caller closes it. */
  connect(connection: Connection | undefined, options?: ConnectOptions): Promise<Host> {
    const connectHost = () => connect(this, connection, options);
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

  /** A target that fails its check leaves the current session as it is. */
  async startSession(target: Target, run: boolean): Promise<Session> {
    const session = new Session(this, ++this.sessionCount, target);
    const overtaken = this.candidate;
    this.setCandidate(undefined);
    if (overtaken) this.background(overtaken.dispose());
    // A program may not exist before its build, which needs the old one gone.
    const builds = target.kind === 'launch' && target.build;
    if (this.current && this.current.state.status !== 'failed' && !builds) await this.checkCandidate(session);
    const previous = this.current;
    this.current = session;
    session.on('changed', () => {
      if (this.current === session) this.publish(sessionState, session.state);
    });
    this.publish(sessionState, session.state);
    await previous?.dispose();
    if (this.current !== session) throw new WarplensError('cancelled', 'Another session has started.');
    for (const hook of this.sessionHooks) hook(session);
    await session.start(run);
    return session;
  }

  private async checkCandidate(session: Session): Promise<void> {
    this.setCandidate(session);
    try {
      await session.check();
      session.signal.throwIfAborted();
    } catch (error) {
      const reason = session.signal.aborted ? session.signal.reason : error;
      await session.dispose();
      throw reason;
    } finally {
      if (this.candidate === session) this.setCandidate(undefined);
    }
  }

  private setCandidate(session: Session | undefined): void {
    if (this.candidate === session) return;
    this.candidate = session;
    this.publish(targetBeingChecked, session?.target);
  }

  /** Unique across sessions, so that a query for an old session's stop is stale too. */
  nextStopId(): number {
    return ++this.stopCount;
  }

  /** Ends the session and leaves nothing running. */
  async close(): Promise<void> {
    const session = this.current;
    await Promise.all([
      session?.dispose(),
      this.candidate?.dispose(),
      ...[...this.jobHosts].map((host) => host.close()),
    ]);
    if (this.current !== session) return;
    this.current = undefined;
    this.publish(sessionState, undefined);
    await disconnectAll(this);
  }

  private broadcast(message: Broadcast): void {
    for (const listener of [...this.listeners]) listener(message);
  }
}
