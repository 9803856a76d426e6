import { MiError, type MiReply } from '../../../../gdbmi/client';
import { consoleCommand } from '../../../../gdbmi/commands';
import type { Focus, Scope, ThreadRef } from '../../../../protocol/coordinates';
import { toProblem } from '../../../../protocol/errors';
import type { SessionState, StopInfo } from '../../../../protocol/session';
import type { Host } from '../../hosts/host';

export type Send = (command: string) => Promise<MiReply>;

/** What the functions of this folder talk to cuda-gdb over. The rest of the engine only hands it to them. */
export interface Connection {
  /** Rejects with `MiError` if cuda-gdb refuses. */
  send: Send;
  /** Such as "13.1". */
  readonly version: string;
}

/**
 * A turn with cuda-gdb at a stop, which rejects with `stale` once that has ended. Commands sent without awaiting in
 * between are pipelined, and may outlast the stop.
 */
export type Transaction = Connection;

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

/** Run control goes first, then what is on view, then sweeps and large reads, then work that may never be needed. */
export type Priority = 'control' | 'visible' | 'bulk' | 'idle';

export interface TransactionOptions {
  /** `visible` by default. */
  priority?: Priority;
  signal?: AbortSignal;
}

export const BULK = { priority: 'bulk' } as const;

/** What a function that needs several turns takes of a `Stop`. */
export interface StoppedProgram {
  /** Fires when the stop ends. */
  readonly signal: AbortSignal;
  /** Reads in one scope, side by side with other reads of that scope. The body must not move the focus. */
  read<T>(scope: Scope, body: (tx: ScopedTransaction) => Promise<T>, options?: TransactionOptions): Promise<T>;
  /** Has cuda-gdb to itself and may move its focus, which is anywhere at the start. The user's selection stays. */
  exclusive<T>(body: (tx: ExclusiveTransaction) => Promise<T>, options?: TransactionOptions): Promise<T>;
  /** Computes once for this stop. `make` is shared by all callers, so it must not use one caller's signal. */
  cached<T>(key: string, make: () => Promise<T>): Promise<T>;
}

/** The last, partial page of a large allocation, and a way to its bytes that is not cuda-gdb's. */
export interface AllocationEnd {
  start: bigint;
  end: bigint;
  read(signal: AbortSignal): Promise<Uint8Array | undefined>;
}

/** What reading values and memory takes of a `Stop`. A function that takes one is called outside any transaction. */
export interface InspectedStop extends StoppedProgram {
  readonly info: StopInfo;
  readonly halt: { hostThread?: number };
  readonly session: {
    readonly gdb: Connection;
    readonly host: Host;
    readonly state: SessionState;
    allocationEnds?(): Promise<AllocationEnd[]>;
  };
}

/** Whether cuda-gdb has answered with an error. The message is its own. */
export const isRefusal = (error: unknown): error is Error => error instanceof MiError;

/** For `catch`: turns a refusal into undefined, and lets a stale stop or a dead debugger through. */
export function ignoreRefusal(error: unknown): undefined {
  if (isRefusal(error)) return undefined;
  throw error;
}

/** For `catch`: turns the refusal to focus a thread into undefined. */
export function ignoreMissingThread(error: unknown): undefined {
  if (toProblem(error).code === 'no-such-thread') return undefined;
  throw error;
}

/** What a console command prints; nothing, if cuda-gdb refuses it. */
export const consoleOutput = async (send: Send, line: string) =>
  (await send(consoleCommand(line)).catch(ignoreRefusal))?.output ?? '';

/** A visit's replies, or undefined if cuda-gdb would not focus the thread. */
export const tryVisit = async (tx: ExclusiveTransaction, thread: ThreadRef, commands: string[]) =>
  (await tx.visit(thread, commands).catch(ignoreMissingThread))?.replies;

export const fieldsOf = (reply: PromiseSettledResult<MiReply> | undefined) =>
  reply?.status === 'fulfilled' ? reply.value.fields : undefined;
