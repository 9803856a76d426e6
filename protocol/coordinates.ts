import { z } from 'zod';

export const index = z.number().int().nonnegative();

export const dim3 = z.tuple([index, index, index]);
export type Dim3 = z.infer<typeof dim3>;

/** Hexadecimal, lower case, without leading zeros. */
export const hexAddress = z.string().regex(/^0x[0-9a-f]{1,16}$/);

const hostThread = z.object({ kind: z.literal('host'), id: index });
export const gpuThread = z.object({ kind: z.literal('gpu'), kernel: index, block: dim3, thread: dim3 });
export const laneRef = z.object({ kind: z.literal('lane'), device: index, sm: index, warp: index, lane: index });

/** Names a thread: on the host, or on the GPU by its logical or its physical coordinates. */
export const threadRef = z.discriminatedUnion('kind', [hostThread, gpuThread, laneRef]);
export type ThreadRef = z.infer<typeof threadRef>;
export type HostThread = z.infer<typeof hostThread>;
export type GpuThread = z.infer<typeof gpuThread>;
export type LaneRef = z.infer<typeof laneRef>;

/** A GPU thread as the debugger confirmed it. */
export interface GpuFocus extends GpuThread {
  grid: number;
  device: number;
  sm: number;
  warp: number;
  lane: number;
}
export type Focus = HostThread | GpuFocus;

/** Where an expression is evaluated. */
export const scope = z.object({ thread: threadRef, frame: index });
export type Scope = z.infer<typeof scope>;

/** The start of every query's parameters: a query names the stop and the scope that it is about. */
export const atStop = z.object({ stop: index });
export const inScope = atStop.extend({ scope });

/** `file` is the path that the debug information gives, which need not exist on this machine. */
export const sourceLocation = z.object({ file: z.string().min(1), line: z.number().int().positive() });
export type SourceLocation = z.infer<typeof sourceLocation>;

export const addressSpace = z.enum(['host', 'global', 'shared', 'local', 'constant', 'parameter']);
export type AddressSpace = z.infer<typeof addressSpace>;

export const WARP_SIZE = 32;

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

export const baseName = (path: string) => path.slice(path.lastIndexOf('/') + 1);
export const formatLocation = ({ file, line }: SourceLocation) => `${baseName(file)}:${line}`;
