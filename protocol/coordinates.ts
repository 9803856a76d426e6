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
