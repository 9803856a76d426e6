import { isThread, threadKey } from '../../../common/coordinates';
import type { Focus, Scope } from '../../../protocol/coordinates';
import type { ResumeAction, Selection, StopInfo } from '../../../protocol/session';
import { type Connection, ignoreMissingThread, type StoppedProgram } from '../backends/cuda-gdb/connection';
import { readStackTop, type StackTop } from '../backends/cuda-gdb/frames';
import { describeHalt, type Halt } from '../backends/cuda-gdb/halt';

/** What a button, a key or a console command asks of a stopped program. */
export interface ResumeRequest {
  action: ResumeAction;
  /** The console's form of the command. */
  typed?: string;
  times?: number;
  /** A step does not end in a line that a loop has jumped back to. */
  forward?: boolean;
  /** Runs in the selected scope, just ahead of the command. */
  before?(): Promise<unknown>;
}

/** One command that sets the program going, and the scope that it must be sent in. */
export interface Move {
  action: ResumeAction;
  typed?: string;
  scope?: Scope;
  /** It begins another of the request's `times`. */
  repeats?: Selection;
}

type Halted = StoppedProgram & { info: StopInfo; halt: Halt };

/**
 * A request that is under way. Any stop cancels gdb's step, even one that the user is not to see, so this takes the
 * step to where it would have ended.
 */
export class Resumption {
  private remaining: number;
  private from: Selection | undefined;
  private start: Promise<StackTop | undefined> | undefined;
  /** Set while a move of ours is under way, whose end is not yet the step's. */
  private detour: 'return' | 'fork' | undefined;

  constructor(readonly request: ResumeRequest) {
    this.remaining = request.times ?? 1;
  }

  /** Just ahead of a step. Without `gdb`, which costs two commands, the step cannot be taken up again. */
  beginStep(from: Selection, gdb: Connection | undefined): void {
    this.from = from;
    this.start = gdb && readStackTop(gdb).catch(() => undefined);
    this.detour = undefined;
  }

  /** How to go on from a stop. Without a move the stop is shown, and has been described as the request's outcome. */
  async next(stop: Halted, unseen: boolean): Promise<Move | undefined> {
    const { request, from } = this;
    const { info, halt } = stop;
    if (!from) return unseen ? { action: 'continue' } : undefined;
    if (!unseen && info.reason !== 'step') return undefined;
    if (unseen || this.detour) {
      const start = await this.start;
      if (!start) return cutShort(info);
      const move = await this.resumeStep(stop, this.detour === 'fork' ? { ...from, thread: info.thread } : from, start);
      if (move) return move;
      Object.assign(info, { breakpoint: undefined }, describeHalt({ cause: 'step' }));
    }
    if (!sameWarp(from.thread, info.thread)) info.description = 'Stopped after a step, in another warp';
    else if (--this.remaining > 0 && halt.frame)
      return {
        ...request,
        scope: { thread: info.thread, frame: 0 },
        repeats: { thread: info.thread, frame: halt.frame },
      };
    return undefined;
  }

  /** Whether a thread has stopped in another frame than the one that was selected when the step set out. */
  async inOtherFrame(stop: Halted): Promise<boolean> {
    const [start, now] = await Promise.all([this.start, stackTopAt(stop, stop.info.thread)]);
    if (!this.from || !start || !now) return false;
    return !sameWarp(this.from.thread, stop.info.thread) || now.depth > start.depth - this.from.frame.level;
  }

  private async resumeStep(stop: Halted, from: Selection, start: StackTop): Promise<Move | undefined> {
    const { action, typed, forward } = this.request;
    const { info, halt } = stop;
    const { thread } = from;
    const cutOff = this.detour !== undefined || halt.cause !== 'breakpoint' || !isThread(info.thread, thread);
    this.from = from;
    this.detour = undefined;
    // Only the next instruction shows which process is followed. A `finish` from here would be the parent's alone.
    if (halt.cause === 'fork' && isThread(info.thread, thread)) {
      this.detour = 'fork';
      return { action: 'into-instruction', scope: { thread, frame: 0 } };
    }
    const now = await stackTopAt(stop, thread);
    if (!now) return undefined;
    const wanted = action === 'out' ? start.depth - from.frame.level - 1 : start.depth;
    const entered = action === 'into-instruction' || (action === 'into' && now.frame?.file !== undefined);
    if (now.depth > wanted && !entered) {
      this.detour = 'return';
      const scope = { thread, frame: now.depth - wanted - 1 };
      return { action: 'out', typed: action === 'out' ? typed : undefined, scope };
    }
    if (action !== 'out' && now.depth === wanted) {
      const where = action.endsWith('instruction') ? 'address' : 'line';
      // A thread that hits a breakpoint on the line that it set out from has gone round a loop.
      const unmoved = now.frame?.[where] === start.frame?.[where] && (cutOff || forward);
      const behind = forward && BigInt(now.frame?.address ?? 0) < BigInt(start.frame?.address ?? 0);
      if (forward && (unmoved || behind)) this.detour = 'return';
      if (unmoved || behind) return { action, typed, scope: { thread, frame: 0 } };
    }
    info.thread = now.thread;
    halt.frame = now.frame;
    return undefined;
  }
}

/** For a stop that was not meant for the user, but that the program cannot go on from as it was asked to. */
export function cutShort(info: StopInfo): undefined {
  info.description += ', which cut the command short';
}

/** A warp can exit in a step, and cuda-gdb then moves on to another without a word. */
const sameWarp = (a: Focus, b: Focus) =>
  a.kind !== 'gpu' || b.kind !== 'gpu' || threadKey(a) === threadKey(b) || (a.sm === b.sm && a.warp === b.warp);

const stackTopAt = (stop: StoppedProgram, thread: Focus) =>
  stop
    .read({ thread, frame: 0 }, async (tx) => ({ thread: tx.thread, ...(await readStackTop(tx)) }), {
      priority: 'control',
    })
    .catch(ignoreMissingThread);
