import { formatThread, isThread } from '../../../../common/coordinates';
import { MiError } from '../../../../gdbmi/client';
import { FOCUS_QUERY, switchToLane, switchToThread } from '../../../../gdbmi/commands';
import { integer, type MiTuple } from '../../../../gdbmi/records';
import { decodeFocus } from '../../../../gdbmi/replies';
import type { Focus, Scope, ThreadRef } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import {
  type ExclusiveTransaction,
  ignoreRefusal,
  type ScopedTransaction,
  type Send,
  type Transaction,
} from './connection';

/** `--thread` and `--frame` silently run a command on the host thread. */
const MOVES_THREAD = /^-(cuda-focus-switch|thread-select)\b|^\S+ --(thread|frame) /;
const MOVES_FRAME = /^-(cuda-info-|stack-select-frame)/;

const INNERMOST_FRAME = '-stack-select-frame 0';

export function focusOf(fields: MiTuple, hostKey: string): Focus | undefined {
  const gpu = decodeFocus(fields);
  if (gpu) return { kind: 'gpu', ...gpu };
  const id = integer(fields, hostKey);
  return id === undefined ? undefined : { kind: 'host', id };
}

/** Knows where cuda-gdb's one global focus is, or knows that it does not know. Private to the scheduler. */
export class DebuggerFocus {
  private thread: Focus | undefined;
  private frame: number | undefined;
  /** Counts moves, so that the reply to an earlier one cannot vouch for the focus after a later one. */
  private moves = 0;

  /** Also for when the focus was moved by something else: a stop, or the console. */
  assume(thread: Focus | undefined, frame?: number): void {
    this.moves++;
    this.thread = thread;
    this.frame = frame;
  }

  isOn(thread: ThreadRef): boolean {
    return this.thread !== undefined && isThread(this.thread, thread);
  }

  /** The same connection, with an eye on what moves the focus. */
  watching({ send, version }: Transaction): Transaction {
    return {
      version,
      send: (command) => {
        this.noteSent(command);
        return send(command);
      },
    };
  }

  /** For a turn that is shared with other reads of `thread`. */
  scoped({ send, version }: Transaction, thread: Focus): ScopedTransaction {
    return {
      version,
      thread,
      send: (command) =>
        MOVES_THREAD.test(command) || MOVES_FRAME.test(command)
          ? Promise.reject(new Error(`${command} needs an exclusive transaction.`))
          : send(command),
    };
  }

  exclusive(turn: Transaction): ExclusiveTransaction {
    // A switch to the thread that has the focus leaves its selected frame alone.
    let mayBeInCaller = true;
    const send: Send = (command) => {
      if (command.startsWith('-stack-select-frame')) mayBeInCaller = command !== INNERMOST_FRAME;
      return turn.send(command);
    };
    const tx = { ...turn, send };
    return {
      ...tx,
      focus: (scope) => this.moveTo(tx, scope),
      visit: async (wanted, commands) => {
        const switched = this.switchTo(tx, wanted);
        if (mayBeInCaller) send(INNERMOST_FRAME).catch(() => {});
        const replies = Promise.allSettled(commands.map(send));
        return { thread: await switched, replies: await replies };
      },
    };
  }

  private noteSent(command: string): void {
    if (MOVES_THREAD.test(command)) this.assume(undefined);
    else if (MOVES_FRAME.test(command)) this.assume(this.thread);
  }

  /** Sends all that it needs before it returns, and resolves once cuda-gdb has confirmed the thread and the frame. */
  async moveTo(tx: Transaction, scope: Scope): Promise<Focus> {
    const known = this.isOn(scope.thread) ? this.thread : undefined;
    if (known && this.frame === scope.frame) return known;
    const switched = known ?? this.switchTo(tx, scope.thread);
    const selected = tx.send(`-stack-select-frame ${scope.frame}`);
    const move = this.moves;
    // If the switch fails, that is the error to tell.
    selected.catch(() => {});
    const thread = await switched;
    await selected;
    if (move === this.moves) this.assume(thread, scope.frame);
    return thread;
  }

  /** Sends the switch before it returns, so that reads can be pipelined behind it. */
  async switchTo({ send, version }: Transaction, wanted: ThreadRef): Promise<Focus> {
    const reply = send(switchCommand(wanted));
    const move = this.moves;
    // To a switch that leaves the focus where it is, 12.x answers "CUDA focus unchanged" and does not say where that is.
    const asked =
      wanted.kind !== 'host' && version.startsWith('12.') ? send(FOCUS_QUERY).catch(() => undefined) : undefined;
    const { fields } = await reply.catch((error) => {
      throw error instanceof MiError ? noSuchThread(wanted) : error;
    });
    // cuda-gdb may answer ^done and stay where it was, or go to the nearest thread instead.
    const reached = focusOf(fields, 'new-thread-id') ?? (asked && focusOf((await asked)?.fields ?? {}, ''));
    if (!reached || !isThread(reached, wanted)) throw noSuchThread(wanted);
    if (move === this.moves) {
      this.thread = reached;
      // A host thread keeps the frame that was selected in it. So does a GPU thread that had the focus already, and
      // the reply then names no frame.
      this.frame = reached.kind === 'gpu' && fields.frame ? 0 : undefined;
    }
    return reached;
  }
}

/** Asks where the focus is: a console command can move it without a word. */
export async function askFocus({ send }: Transaction): Promise<Focus | undefined> {
  const [gpu, host] = await Promise.all([send(FOCUS_QUERY).catch(ignoreRefusal), send('-thread-list-ids')]);
  return focusOf({ ...host.fields, ...gpu?.fields }, 'current-thread-id');
}

function switchCommand(thread: ThreadRef): string {
  if (thread.kind === 'host') return `-thread-select ${thread.id}`;
  if (thread.kind === 'lane') return switchToLane(thread.device, thread.sm, thread.warp, thread.lane);
  return switchToThread(thread.kernel, thread.block, thread.thread);
}

const noSuchThread = (thread: ThreadRef) =>
  new WarplensError(
    'no-such-thread',
    thread.kind === 'host'
      ? `There is no ${formatThread(thread)}.`
      : `No thread is on the GPU at ${formatThread(thread)}: it has exited, has not begun, or is outside the grid.`,
  );
