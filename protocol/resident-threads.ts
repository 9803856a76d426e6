import { method } from './contract';
import { atStop, type Dim3, type GpuThread } from './coordinates';

export interface GpuDevice {
  id: number;
  sms: number;
  warpsPerSm: number;
}

export interface ResidentKernel {
  id: number;
  device: number;
  /** The driver's number for the launch. */
  gridId: number;
  name: string;
  grid: Dim3;
  block: Dim3;
  /** In blocks. */
  cluster?: Dim3;
}

export interface ResidentBlock {
  kernel: ResidentKernel;
  index: Dim3;
  sm: number;
  firstCell: number;
}

/**
 * Numbers the threads of some resident blocks, so that facts about them fit flat arrays. Each block takes whole warps
 * of cells, in the order of `threadIdx`: a cell's warp is `cell >> 5` and its lane `cell & 31`.
 */
export interface ThreadLayout {
  /** By kernel, then in the order of the grid. */
  blocks: ResidentBlock[];
  cells: number;
}

/** Every `step`th index from `from` to `to`, counted with x fastest. */
export interface Span {
  from: Dim3;
  to: Dim3;
  step: number;
}

/** The same threads in each of these blocks. */
export interface ThreadRange {
  kernel: number;
  blocks: Span[];
  threads: Span[];
}

/** `barrier` is `__syncthreads` or a named barrier. `warp sync` is `__syncwarp`, a shuffle or a vote. */
export type WaitKind = 'barrier' | 'cluster barrier' | 'mbarrier' | 'warp sync';

/** Threads that stand on one line. Without `line`, the code has no line information. */
export interface LineGroup {
  file?: string;
  line?: number;
  function?: string;
  count: number;
  waiting?: WaitKind;
  /** How many of them have faulted, and cuda-gdb's names for the faults. */
  faulted?: { count: number; names: string[] };
  /** A faulted thread if there is one, else the first. */
  example: GpuThread;
  ranges: ThreadRange[];
  /** Set when `ranges` is cut short. */
  moreRanges?: true;
}

export const LANE_STATES = ['absent', 'active', 'divergent', 'waiting', 'faulted'] as const;
export type LaneState = (typeof LANE_STATES)[number];

/** Every thread that is on a GPU at one stop. */
export interface ResidentThreads extends ThreadLayout {
  devices: GpuDevice[];
  total: number;
  /** The largest first. */
  groups: LineGroup[];
  /** For each cell, its position in `groups`, or -1 where no thread lives. */
  groupOf: Int32Array;
  /** For each cell, its position in `LANE_STATES`. */
  stateOf: Uint8Array;
  /** For each warp of cells, its slot in its SM, or -1 once it has exited. */
  slotOf: Int16Array;
  /** Set on a first look, in which callers, barrier waiters and faults are not all resolved. */
  provisional?: true;
  /** What could not be found out, and why. */
  caveat?: string;
}

/** Progress is a provisional result, sent only when the final one will take a while. */
export const residentThreads = method('threads.resident', atStop).returns<ResidentThreads, ResidentThreads>();
