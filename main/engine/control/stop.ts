import { setMaxListeners } from 'node:events';
import type { MiReply } from '../../../gdbmi/client';
import type { MiTuple } from '../../../gdbmi/records';
import { type Focus, type Scope, type ThreadRef, threadKey } from '../../../protocol/coordinates';
import { WarplensError } from '../../../protocol/errors';
import type { ResumeAction, StopInfo } from '../../../protocol/session';
import { type DebuggerFocus, movesFocus, type Send } from '../backends/cuda-gdb/focus';
import type { Priority, Scheduler } from './scheduler';
import type { Session } from './session';

export interface TransactionOptions {
  /** `visible` by default. */
  priority?: Priority;
  signal?: AbortSignal;
}

/** A turn with cuda-gdb. Commands sent without awaiting in between are pipelined, and may outlast a stop that ends. */
export interface Transaction {
  /** Rejects with `MiError` if cuda-gdb refuses, and with `stale` once the stop has ended. */
  send: Send;
}

export interface ScopedTransaction extends Transaction {
  readonly thread: Focus;
}

export interface ExclusiveTransaction extends Transaction {
  /** Throws `no-such-thread` unless cuda-gdb confirms the move. */
  focus(scope: Scope): Promise<Focus>;
  /**
   * Sends a switch and the commands behind it at once. Many visits may be in flight; one whose switch is not
   * confirmed rejects with `no-such-thread` and its replies are dropped. The commands must not write.
   */
  visit(thread: ThreadRef, commands: string[]): Promise<{ thread: Focus; replies: PromiseSettledResult<MiReply>[] }>;
}

export interface Line {
  send: Send;
  scheduler: Scheduler;
  focus: DebuggerFocus;
}

const INNERMOST_FRAME = '-stack-select-frame 0';

/** A stopped program, and the only way to ask about it. Resuming, writing or a console command ends it, with its data. */
export class Stop {
  private readonly ending = new AbortController();
  private readonly cache = new Map<string, Promise<unknown>>();
  private readonly prepared = new Map<string, Promise<Focus>>();
  /** By selected thread; undefined while the reply is awaited. */
  private readonly switchesBack = new Map<string, boolean | undefined>();

  constructor(
    readonly session: Session,
    readonly info: StopInfo,
    /** Of the `*stopped` record, or of a dump's `^connected`. */
    readonly fields: MiTuple,
    /** What was done to get here. */
    readonly after: ResumeAction | undefined,
    private readonly line: Line,
  ) {
    setMaxListeners(0, this.ending.signal);
  }

  /** Fires when the stop ends. */
  get signal(): AbortSignal {
    return this.ending.signal;
  }

  end(): void {
    this.ending.abort(new WarplensError('stale', 'The program has moved on.'));
    this.cache.clear();
  }

  /** Whether cuda-gdb has granted or refused a switch to a selected thread at this stop, if that is known. */
  tookFocus(thread: ThreadRef): boolean | undefined {
    return this.switchesBack.get(threadKey(thread));
  }

  /** Reads in one scope, side by side with other reads of that scope. The body must not move the focus. */
  read<T>(scope: Scope, body: (tx: ScopedTransaction) => Promise<T>, options: TransactionOptions = {}): Promise<T> {
    const key = `${threadKey(scope.thread)} ${scope.frame}`;
    return this.transact(key, options, async (tx) => {
      const thread = await this.prepare(key, scope);
      const send: Send = (command) =>
        movesFocus(command)
          ? Promise.reject(new Error(`${command} needs an exclusive transaction.`))
          : tx.send(command);
      return body({ ...tx, send, thread });
    });
  }

  /** Has cuda-gdb to itself and may move its focus, which is anywhere at the start. The user's selection stays. */
  exclusive<T>(body: (tx: ExclusiveTransaction) => Promise<T>, options: TransactionOptions = {}): Promise<T> {
    const { focus } = this.line;
    return this.transact(undefined, options, (tx) => {
      this.trySwitchingBack();
      // A switch to the thread that has the focus leaves its selected frame alone.
      let mayBeInCaller = true;
      const send: Send = (command) => {
        if (command.startsWith('-stack-select-frame')) mayBeInCaller = command !== INNERMOST_FRAME;
        return tx.send(command);
      };
      return body({
        ...tx,
        send,
        focus: (scope) => focus.moveTo(send, scope),
        async visit(wanted, commands) {
          const switched = focus.switchTo(send, wanted);
          if (mayBeInCaller) send(INNERMOST_FRAME).catch(() => {});
          const replies = Promise.allSettled(commands.map(send));
          return { thread: await switched, replies: await replies };
        },
      });
    });
  }

  /** Computes once for this stop. `make` is shared by all callers, so it must not use one caller's signal. */
  cached<T>(key: string, make: () => Promise<T>): Promise<T> {
    let value = this.cache.get(key) as Promise<T> | undefined;
    if (!value) {
      value = make();
      if (!this.signal.aborted) this.cache.set(key, value);
      value.catch(() => this.cache.delete(key));
    }
    return value;
  }

  /** Learns, in passing, whether the focus can return to the selected thread. A step then need not wait for that. */
  private trySwitchingBack(): void {
    const { selection, abilities } = this.session.state;
    const key = selection && abilities.live && threadKey(selection.thread);
    if (!key || this.switchesBack.has(key)) return;
    this.switchesBack.set(key, undefined);
    this.line.focus.switchTo(this.guarded(), selection.thread).then(
      () => this.switchesBack.set(key, true),
      () => this.switchesBack.set(key, false),
    );
  }

  /** Reads that start together share one move. */
  private prepare(key: string, scope: Scope): Promise<Focus> {
    let move = this.prepared.get(key);
    if (!move) {
      if (!this.line.focus.isOn(scope.thread)) this.trySwitchingBack();
      move = this.line.focus.moveTo(this.guarded(), scope).finally(() => this.prepared.delete(key));
      this.prepared.set(key, move);
    }
    return move;
  }

  private guarded(signal?: AbortSignal): Send {
    return async (command) => {
      this.signal.throwIfAborted();
      signal?.throwIfAborted();
      this.line.focus.noteSent(command);
      try {
        return await this.line.send(command);
      } finally {
        this.signal.throwIfAborted();
      }
    };
  }

  private transact<T>(
    shareKey: string | undefined,
    options: TransactionOptions,
    body: (tx: Transaction) => Promise<T>,
  ): Promise<T> {
    const { priority = 'visible', signal } = options;
    return this.line.scheduler.run({ priority, shareKey, signals: [this.signal, signal] }, async () => {
      const finished = new AbortController();
      const guarded = this.guarded(signal);
      // A branch of the body that outlives it must not read in whatever scope comes next.
      const send: Send = (command) =>
        finished.signal.aborted ? Promise.reject(finished.signal.reason) : guarded(command);
      // Once the stop has ended nothing more can be sent, so the turn need not last until the replies are in.
      const outdated = new Promise<never>((_, reject) =>
        this.signal.addEventListener('abort', () => reject(this.signal.reason), { signal: finished.signal }),
      );
      try {
        const result = await Promise.race([body({ send }), outdated]);
        this.signal.throwIfAborted();
        return result;
      } finally {
        finished.abort();
      }
    });
  }
}
