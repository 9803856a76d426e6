import { isThread, threadKey } from '../../../../common/coordinates';
import { isUserSource } from '../../../../common/paths';
import { MiError } from '../../../../gdbmi/client';
import { tuples } from '../../../../gdbmi/records';
import { decodeFrame } from '../../../../gdbmi/replies';
import type { ThreadRef } from '../../../../protocol/coordinates';
import type { Frame } from '../../../../protocol/session';
import { attached } from '../../attached';
import type { Session } from '../../control/session';
import type { Stop } from '../../control/stop';
import { demangled } from '../../hosts/demangle';
import type { TransactionOptions } from './connection';

/** How many frames a first look takes. Unwinding a whole stack can take seconds. */
export const FIRST_FRAMES = 51;

/** Makes a host thread's stack readable before it is listed, where symbols are loaded only when needed. */
export const hostStack = attached<Session, { prepare?(stop: Stop, thread: ThreadRef): Promise<void> }>(() => ({}));

/** The innermost frames of GPU threads, as cuda-gdb names them, by `threadKey`. Whoever has read some leaves them here. */
export const knownStacks = attached<Stop, Map<string, Frame[]>>(() => new Map());

export async function listFrames(
  stop: Stop,
  thread: ThreadRef,
  from = 0,
  count = FIRST_FRAMES,
  options?: TransactionOptions,
): Promise<Frame[]> {
  if (thread.kind === 'host') await hostStack(stop.session).prepare?.(stop, thread);
  // Any frame of the thread will do, so share a turn with the panels that read the selected one.
  const selected = stop.session.state.selection;
  const frame = selected && isThread(selected.thread, thread) ? selected.frame.level : 0;
  const frames = await stop.read(
    { thread, frame },
    async (tx) => {
      try {
        return tuples((await tx.send(`-stack-list-frames ${from} ${from + count - 1}`)).fields, 'stack').map(
          decodeFrame,
        );
      } catch (error) {
        if (from > 0 && error instanceof MiError) return [];
        throw error;
      }
    },
    options,
  );
  if (thread.kind !== 'host' && from === 0 && count === FIRST_FRAMES) knownStacks(stop).set(threadKey(thread), frames);
  return Promise.all(frames.map((listed) => withReadableName(stop, listed)));
}

const withReadableName = async ({ session }: Stop, frame: Frame): Promise<Frame> =>
  frame.function ? { ...frame, function: await demangled(session.host, frame.function) } : frame;

/** Above nvcc's launch stub stands a host function with the kernel's own name and line; its caller launched. */
function isKernelTwin(frame: Frame, callee: Frame | undefined): boolean {
  const name = /(\w+)(<.*|\(.*)?$/.exec(frame.function ?? '')?.[1] ?? '';
  const stub = callee?.function?.includes('__device_stub_') ? callee.function : '';
  return stub.includes(`${name.length}${name}`) || stub.includes(`stub_${name}<`);
}

/** The frame that a person would look at first. */
export const firstUserFrame = (frames: Frame[]) =>
  frames.find((frame, at) => isUserSource(frame.file) && !isKernelTwin(frame, frames[at - 1])) ??
  frames.find((frame) => frame.file) ??
  frames[0];

/** A step or a breakpoint shows where it landed; any other stop shows the user's own code. */
export async function frameToShow(stop: Stop): Promise<Frame> {
  const top = stop.halt.frame;
  const landed = ['step', 'breakpoint'].includes(stop.info.reason);
  if (top && (landed ? top.file : isUserSource(top.file))) return withReadableName(stop, top);
  const frames = await listFrames(stop, stop.info.thread, 0, undefined, { priority: 'control' }).catch((error) => {
    if (error instanceof MiError) return [];
    throw error;
  });
  return (landed ? frames[0] : firstUserFrame(frames)) ?? top ?? { level: 0, address: '0x0' };
}
