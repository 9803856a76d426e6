import { z } from 'zod';
import { method } from './contract';
import { atStop, type Dim3, dim3, type GpuThread, gpuThread, index, type SourceLocation } from './coordinates';
import type { Frame } from './session';

export interface DeviceInfo {
  device: number;
  name: string;
  /** Such as sm_90. */
  architecture: string;
  sms: number;
}

export interface KernelInfo {
  kernel: number;
  device: number;
  name: string;
  /** Active, or why it is not on the GPU. */
  status: string;
  gridDim: Dim3;
  blockDim: Dim3;
}

export interface WarpInfo {
  warp: number;
  /** Its first active thread. */
  thread: Dim3;
  activeLanes: number;
  divergentLanes: number;
  address: string;
}

export interface LaneInfo {
  lane: number;
  thread: Dim3;
  /** active or divergent. */
  state: string;
  address: string;
  exception?: string;
}

export interface HostThreadInfo {
  id: number;
  name: string;
  frame?: Frame;
}

export const listKernels = method('focus.kernels', atStop).returns<{ devices: DeviceInfo[]; kernels: KernelInfo[] }>();
export const listHostThreads = method('focus.hostThreads', atStop).returns<HostThreadInfo[]>();

/** The warps of a thread's block, in thread order, and the lanes of its warp. `lines` is by address. */
export const listNeighbours = method('focus.neighbours', atStop.extend({ thread: gpuThread })).returns<{
  warps: WarpInfo[];
  lanes: LaneInfo[];
  lines: Record<string, SourceLocation>;
}>();

/** The next or previous resident thread that starts another lane, warp or block of the same kernel, going round at the end. */
export const neighbourOf = method(
  'focus.neighbour',
  atStop.extend({ thread: gpuThread, unit: z.enum(['lane', 'warp', 'block']), direction: z.literal([1, -1]) }),
).returns<GpuThread>();

/** A resident thread of a block, of a kernel, or of any kernel on a device. */
export const firstThreadOf = method(
  'focus.firstThread',
  atStop.extend({ kernel: index.optional(), device: index.optional(), block: dim3.optional() }),
).returns<GpuThread>();
