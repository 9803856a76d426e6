import { setMaxListeners } from 'node:events';
import { threadKey } from '../../../common/coordinates';
import type { Focus, Scope, ThreadRef } from '../../../protocol/coordinates';
import { WarplensError } from '../../../protocol/errors';
import type { StopInfo } from '../../../protocol/session';
import type {
  Connection,
  ExclusiveTransaction,
  ScopedTransaction,
  StoppedProgram,
  Transaction,
  TransactionOptions,
} from '../backends/cuda-gdb/connection';
import type { DebuggerFocus } from '../backends/cuda-gdb/focus';
import type { Halt } from '../backends/cuda-gdb/halt';
import { getOrCreate } from '../memoize';
import type { Scheduler } from './scheduler';
import type { SessionCore } from './session-core';

export interface DebuggerLink {
  gdb: Connection;
  scheduler: Scheduler;
  focus: DebuggerFocus;
}

/** A stopped program, and the only way to ask about it. Resuming, writing or a console command ends it, with its data. */
export class Stop implements StoppedProgram {
  private readonly ending = new AbortController();
  private readonly cache = new Map<string, Promise<unknown>>();
  private readonly prepared = new Map<string, Promise<Focus>>();
  /** By selected thread; undefined while the reply is awaited. */
  private readonly switchesBack = new Map<string, boolean | undefined>();

  constructor(
    readonly session: SessionCore<Stop>,
    readonly info: StopInfo,
    readonly halt: Halt,
    private readonly link: DebuggerLink,
  ) {
    setMaxListeners(0, this.ending.signal);
  }

  get signal(): AbortSignal {
    return this.ending.signal;
  }

  /** What is still being asked of it fails with `reason`. */
  end(reason: unknown = new WarplensError('stale', 'The program has moved on.')): void {
    this.ending.abort(reason);
    this.cache.clear();
  }

  /** Whether cuda-gdb has granted or refused a switch to a selected thread at this stop, if that is known. */
  tookFocus(thread: ThreadRef): boolean | undefined {
    return this.switchesBack.get(threadKey(thread));
  }

  read<T>(scope: Scope, body: (tx: ScopedTransaction) => Promise<T>, options: TransactionOptions = {}): Promise<T> {
    const key = `${threadKey(scope.thread)} ${scope.frame}`;
    return this.transact(key, options, async (tx) => body(this.link.focus.scoped(tx, await this.prepare(key, scope))));
  }

  exclusive<T>(body: (tx: ExclusiveTransaction) => Promise<T>, options: TransactionOptions = {}): Promise<T> {
    return this.transact(undefined, options, (tx) => {
      this.trySwitchingBack();
      return body(this.link.focus.exclusive(tx));
    });
  }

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
    this.link.focus.switchTo(this.guarded(), selection.thread).then(
      () => this.switchesBack.set(key, true),
      () => this.switchesBack.set(key, false),
    );
  }

  /** Reads that start together share one move. */
  private prepare(key: string, scope: Scope): Promise<Focus> {
    return getOrCreate(this.prepared, key, () => {
      if (!this.link.focus.isOn(scope.thread)) this.trySwitchingBack();
      return this.link.focus.moveTo(this.guarded(), scope).finally(() => this.prepared.delete(key));
    });
  }

  private guarded(...signals: (AbortSignal | undefined)[]): Transaction {
    const gdb = this.link.focus.watching(this.link.gdb);
    return {
      ...gdb,
      send: async (command) => {
        for (const signal of [this.signal, ...signals]) signal?.throwIfAborted();
        try {
          return await gdb.send(command);
        } finally {
          this.signal.throwIfAborted();
        }
      },
    };
  }

  private transact<T>(
    shareKey: string | undefined,
    options: TransactionOptions,
    body: (tx: Transaction) => Promise<T>,
  ): Promise<T> {
    const { priority = 'visible', signal } = options;
    return this.link.scheduler.run({ priority, shareKey, signals: [this.signal, signal] }, async () => {
      const finished = new AbortController();
      // A branch of the body that outlives it must not read in whatever scope comes next.
      const tx = this.guarded(finished.signal, signal);
      // Once the stop has ended nothing more can be sent, so the turn need not last until the replies are in.
      const outdated = new Promise<never>((_, reject) =>
        this.signal.addEventListener('abort', () => reject(this.signal.reason), { signal: finished.signal }),
      );
      try {
        const result = await Promise.race([body(tx), outdated]);
        this.signal.throwIfAborted();
        return result;
      } finally {
        finished.abort();
      }
    });
  }
}
