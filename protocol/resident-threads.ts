import { method } from './contract';
import {
  atStop,
  type Dim3,
  fromLinearIndex,
  type GpuThread,
  linearIndex,
  sameDim3,
  volume,
  WARP_SIZE,
} from './coordinates';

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

export const warpsPerBlock = (kernel: ResidentKernel) => Math.ceil(volume(kernel.block) / WARP_SIZE);

export function blockOfCell({ blocks }: ThreadLayout, cell: number): ResidentBlock {
  let low = 0;
  for (let high = blocks.length - 1; low < high; ) {
    const middle = (low + high + 1) >> 1;
    if ((blocks[middle]?.firstCell ?? 0) <= cell) low = middle;
    else high = middle - 1;
  }
  const block = blocks[low];
  if (!block) throw new RangeError(`No block holds cell ${cell}.`);
  return block;
}

export function threadOfCell(layout: ThreadLayout, cell: number): GpuThread {
  const { kernel, index, firstCell } = blockOfCell(layout, cell);
  return { kind: 'gpu', kernel: kernel.id, block: index, thread: fromLinearIndex(cell - firstCell, kernel.block) };
}

export const blockOfThread = ({ blocks }: ThreadLayout, thread: GpuThread) =>
  blocks.find(({ kernel, index }) => kernel.id === thread.kernel && sameDim3(index, thread.block));

export function cellOfThread(layout: ThreadLayout, thread: GpuThread): number | undefined {
  const block = blockOfThread(layout, thread);
  return block && block.firstCell + linearIndex(thread.thread, block.kernel.block);
}

export const groupOfThread = (resident: ResidentThreads, thread: GpuThread): LineGroup | undefined =>
  resident.groups[resident.groupOf[cellOfThread(resident, thread) ?? -1] ?? -1];

/** The groups that stand in a run of cells, such as a block or a warp, each with its offsets in that run. */
export function groupsInCells(resident: ResidentThreads, first: number, count: number): Map<LineGroup, number[]> {
  const found = new Map<LineGroup, number[]>();
  for (let offset = 0; offset < count; offset++) {
    const group = resident.groups[resident.groupOf[first + offset] ?? -1];
    if (group) found.get(group)?.push(offset) ?? found.set(group, [offset]);
  }
  return found;
}
