import type { Dim3, Focus, ThreadRef } from '../protocol/coordinates';

export const sameDim3 = (a: Dim3, b: Dim3) => a[0] === b[0] && a[1] === b[1] && a[2] === b[2];
export const volume = (size: Dim3) => size[0] * size[1] * size[2];
export const linearIndex = (at: Dim3, size: Dim3) => at[0] + size[0] * (at[1] + size[1] * at[2]);
export const fromLinearIndex = (linear: number, size: Dim3): Dim3 => [
  linear % size[0],
  Math.floor(linear / size[0]) % size[1],
  Math.floor(linear / (size[0] * size[1])),
];

export const formatDim3 = (at: Dim3) => `(${at.join(',')})`;

export function formatThread(thread: ThreadRef): string {
  if (thread.kind === 'host') return `host thread ${thread.id}`;
  if (thread.kind === 'lane') return `SM ${thread.sm}, warp ${thread.warp}, lane ${thread.lane}`;
  return `block ${formatDim3(thread.block)}, thread ${formatDim3(thread.thread)}`;
}

/** Equal for two references of the same kind to the same thread. */
export function threadKey(thread: ThreadRef): string {
  if (thread.kind === 'host') return `host ${thread.id}`;
  if (thread.kind === 'lane') return `lane ${thread.device} ${thread.sm} ${thread.warp} ${thread.lane}`;
  return `gpu ${thread.kernel} ${thread.block} ${thread.thread}`;
}

/** Whether a confirmed focus is the thread that `wanted` names. */
export function isThread(focus: Focus, wanted: ThreadRef): boolean {
  if (focus.kind === 'gpu' && wanted.kind === 'lane')
    return threadKey({ ...focus, kind: 'lane' }) === threadKey(wanted);
  return threadKey(focus) === threadKey(wanted);
}
