import { isThread, threadKey } from '../../../common/coordinates';
import { isUserSource } from '../../../common/paths';
import type { ThreadRef } from '../../../protocol/coordinates';
import type { Frame } from '../../../protocol/session';
import { ignoreRefusal, type TransactionOptions } from '../backends/cuda-gdb/connection';
import { FIRST_FRAMES, firstUserFrame, knownStacks, readFrames } from '../backends/cuda-gdb/frames';
import { functionNames } from '../backends/dump/cubin/function-names';
import type { Stop } from './stop';

export async function listFrames(
  stop: Stop,
  thread: ThreadRef,
  from = 0,
  count = FIRST_FRAMES,
  options?: TransactionOptions,
): Promise<Frame[]> {
  const { state } = stop.session;
  if (thread.kind === 'host') await stop.session.beforeHostStack?.(stop, thread);
  // Any frame of the thread will do, so share a turn with the panels that read the selected one.
  const frame = state.selection && isThread(state.selection.thread, thread) ? state.selection.frame.level : 0;
  const frames = await stop.read({ thread, frame }, (tx) => readFrames(tx, from, count), options);
  if (thread.kind !== 'host' && from === 0 && count === FIRST_FRAMES) knownStacks(stop).set(threadKey(thread), frames);
  return Promise.all(frames.map((listed) => withReadableName(stop, listed)));
}

/** cuda-gdb leaves a name mangled when it is over 1,024 characters, as deep templates are. */
async function withReadableName({ session }: Stop, frame: Frame): Promise<Frame> {
  const { function: name = '' } = frame;
  return /^_Z\w{1000,}$/.test(name)
    ? { ...frame, function: (await functionNames(session.host, [name])).get(name) }
    : frame;
}

/** A step or a breakpoint shows where it landed; any other stop shows the user's own code. */
export async function frameToShow(stop: Stop): Promise<Frame> {
  const top = stop.halt.frame;
  const landed = ['step', 'breakpoint'].includes(stop.info.reason);
  if (top && (landed ? top.file : isUserSource(top.file))) return withReadableName(stop, top);
  const frames =
    (await listFrames(stop, stop.info.thread, 0, undefined, { priority: 'control' }).catch(ignoreRefusal)) ?? [];
  return (landed ? frames[0] : firstUserFrame(frames)) ?? top ?? { level: 0, address: '0x0' };
}
