import { isThread } from '../../../../common/coordinates';
import { integer, tuples } from '../../../../gdbmi/records';
import { decodeFrame } from '../../../../gdbmi/replies';
import type { ThreadRef } from '../../../../protocol/coordinates';
import { toProblem } from '../../../../protocol/errors';
import type { Frame, ResumeAction, Selection } from '../../../../protocol/session';
import type { Send } from '../../backends/cuda-gdb/connection';
import type { Verdict } from '../run-control';
import type { Stop } from '../stop';

interface Position {
  depth: number;
  top: Frame | undefined;
}

async function positionOf(send: Send): Promise<Position> {
  const [depth, frames] = await Promise.all([send('-stack-info-depth'), send('-stack-list-frames 0 0')]);
  return { depth: integer(depth.fields, 'depth') ?? 0, top: tuples(frames.fields, 'stack').map(decodeFrame)[0] };
}

/** Any stop cancels gdb's step, even one that the user is not to see. This takes the step to where it would have ended. */
export class InterruptibleStep {
  /** Set while a `finish` of ours brings the thread back from the function in which it was stopped. */
  returning = false;
  private readonly start: Promise<Position | undefined>;
  private readonly thread: ThreadRef;

  constructor(
    send: Send,
    private readonly action: ResumeAction,
    private readonly from: Selection,
  ) {
    this.thread = from.thread;
    this.start = positionOf(send).catch(() => undefined);
  }

  async goOn(stop: Stop): Promise<Verdict> {
    const { action, thread, returning } = this;
    const start = await this.start;
    const now = await stop
      .read({ thread, frame: 0 }, (tx) => positionOf(tx.send), { priority: 'control' })
      .catch((error) => {
        if (toProblem(error).code !== 'no-such-thread') throw error;
      });
    if (!start || !now) return 'arrived';
    const wanted = action === 'out' ? start.depth - this.from.frame.level - 1 : start.depth;
    this.returning = now.depth > wanted && !action.startsWith('into');
    if (this.returning) return { action: 'out', scope: { thread, frame: now.depth - wanted - 1 } };
    const where = action.endsWith('instruction') ? 'address' : 'line';
    const unmoved = action !== 'out' && now.depth === wanted && now.top?.[where] === start.top?.[where];
    // A thread that hits a breakpoint on the line that it set out from has gone round a loop.
    const cutShort = returning || !isThread(stop.info.thread, thread);
    return unmoved && cutShort ? { action, scope: { thread, frame: 0 } } : 'arrived';
  }
}
