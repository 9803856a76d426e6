import { isUserSource } from '../../../../common/paths';
import { integer, tuple, tuples } from '../../../../gdbmi/records';
import { decodeFrame } from '../../../../gdbmi/replies';
import type { Frame, Selection } from '../../../../protocol/session';
import { memoize } from '../../memoize';
import { standsForKernel } from '../../model/launch-stub';
import { ignoreRefusal, type StoppedProgram, type Transaction } from './connection';
import { askFocus } from './focus';

/** How many frames a first look takes. Unwinding a whole stack can take seconds. */
export const FIRST_FRAMES = 51;

/** The innermost frames of GPU threads, as cuda-gdb names them, by `threadKey`. Whoever has read some leaves them here. */
export const knownStacks = memoize<StoppedProgram, Map<string, Frame[]>>(() => new Map());

/** Of the thread in focus. Past the end of its stack there are none. */
export async function readFrames(tx: Transaction, from: number, count: number): Promise<Frame[]> {
  const listing = tx.send(`-stack-list-frames ${from} ${from + count - 1}`);
  return tuples((await (from > 0 ? listing.catch(ignoreRefusal) : listing))?.fields, 'stack').map(decodeFrame);
}

export interface StackTop {
  depth: number;
  frame: Frame | undefined;
}

export async function readStackTop(tx: Transaction): Promise<StackTop> {
  const [depth, [frame]] = await Promise.all([tx.send('-stack-info-depth'), readFrames(tx, 0, 1)]);
  return { depth: integer(depth.fields, 'depth') ?? 0, frame };
}

/** The thread and the frame that have the focus; undefined if there is no process. */
export async function askSelection(tx: Transaction): Promise<Selection | undefined> {
  const [reply, thread] = await Promise.all([tx.send('-stack-info-frame').catch(ignoreRefusal), askFocus(tx)]);
  const frame = tuple(reply?.fields, 'frame');
  return thread && frame && { thread, frame: decodeFrame(frame) };
}

/** The frame that a person would look at first. */
export const firstUserFrame = (frames: Frame[]) =>
  frames.find((frame, at) => isUserSource(frame.file) && !standsForKernel(frame.function, frames[at - 1]?.function)) ??
  frames.find((frame) => frame.file) ??
  frames[0];
