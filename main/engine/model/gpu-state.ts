import type { Dim3, GpuThread } from '../../../protocol/coordinates';

export interface Device {
  id: number;
  name: string;
  /** Such as `sm_90`. */
  architecture: string;
  sms: number;
  warpsPerSm: number;
}

/** A loaded cubin. It is relocated: its symbols and debug information hold the addresses that threads stand at. */
export interface Module {
  size: number;
  /** Fewer bytes than asked for at the cubin's end. */
  read(offset: number, length: number): Promise<Uint8Array>;
}

/** One launch that is on a GPU. */
export interface Kernel {
  /** cuda-gdb's number for it. */
  id: number;
  device: number;
  /** The driver's number for it. */
  gridId: number;
  /** The address of its first instruction. */
  entry: bigint;
  module?: Module;
  grid: Dim3;
  block: Dim3;
  /** In blocks. */
  cluster?: Dim3;
  /** Where the parameters start in constant bank 0. Addresses in the parameter space count from the bank's start. */
  parametersAt: number;
  /** Reads them, with their padding. Absent if they were not saved. */
  parameters?: () => Promise<Uint8Array>;
  /** The generic addresses of byte 0 of shared and of local memory. */
  sharedWindow: bigint;
  localWindow: bigint;
}

export interface Block {
  kernel: Kernel;
  index: Dim3;
  clusterIndex?: Dim3;
  sm: number;
  firstCell: number;
}

export interface WarpState {
  block: Block;
  /** Its number in its SM. */
  slot: number;
  /** Masks of the lanes that have not exited, and of those among them that are not divergent. */
  validLanes: number;
  activeLanes: number;
  atBreakpoint: boolean;
  /** The instruction that faulted. The lanes have usually moved past it. */
  errorPc?: bigint;
}

/** A fault as its SM recorded it, which outlasts the warp that caused it. */
export interface SmFault {
  device: number;
  sm: number;
  /** A `CUDBGException_t`. */
  exception: number;
  errorPc?: bigint;
}

export interface CallStack {
  /** The PC, then the return addresses from the innermost call outwards. Inlined calls have none. */
  pcs: bigint[];
  /** How many of the innermost frames are in the driver's code, such as `printf`. */
  syscallDepth: number;
}

/** What the scheduler of a warp knows about a lane. Drivers before r575 leave it `unknown`. */
export const LaneStatus = { unknown: 0, ready: 1, sleeping: 2, atWarpSync: 3, reconverging: 4 } as const;

/** Whether a thread's value could be read. */
export const Presence = {
  present: 0,
  /** There is no such thread or register, or nothing is mapped at that address. */
  invalid: 1,
  /** It may well exist, but the dump was written without it. */
  notDumped: 2,
} as const;

/** One item for each thread that was asked about, in that order. An item that is not present is zeros. */
export interface Column<Values> {
  values: Values;
  /** A `Presence` for each thread. */
  presence: Uint8Array;
}

export type RegisterFile = 'register' | 'predicate' | 'uniformRegister' | 'uniformPredicate';

/** A generic address is resolved as the GPU would: into shared, local or global memory. */
export type MemorySpace = 'generic' | 'global' | 'shared' | 'local' | 'parameter' | { constantBank: number };

export interface Allocation {
  address: bigint;
  size: number;
  managed: boolean;
}

/**
 * Every thread that is on the GPUs at one moment. Threads are numbered so that facts about them fit flat arrays: each
 * resident block takes whole warps of cells, in the order of `threadIdx`, so a cell's warp is `cell >> 5` and its lane
 * `cell & 31`. A cell is empty if its thread has exited, or lies past the end of its block.
 */
export interface GpuState {
  devices: Device[];
  modules: Module[];
  kernels: Kernel[];
  /** By kernel, then in the order of the grid. */
  blocks: Block[];
  cells: number;
  /** By `cell >> 5`. Undefined once all its lanes have exited. */
  warps: (WarpState | undefined)[];
  smFaults: SmFault[];
  /** The global memory that is held, by address. Empty in a lightweight dump. */
  allocations: Allocation[];

  /** The distinct call stacks. A full GPU has dozens, so whatever depends on the code alone is worked out for each. */
  stacks: CallStack[];
  /** For each cell, its position in `stacks`, or -1 if it is empty. */
  stackOf: Int32Array;
  /** For each cell, a `CUDBGException_t`; 0 is none. */
  exceptionOf: Uint8Array;
  /** For each cell, a `LaneStatus`. */
  statusOf: Uint8Array;

  threadOf(cell: number): GpuThread;
  /** Undefined unless the thread is on the GPU. */
  cellOf(thread: GpuThread): number | undefined;

  /** One register of the innermost frame in each of these threads. A predicate is 0 or 1. */
  registers(file: RegisterFile, number: number, cells: Uint32Array): Promise<Column<Uint32Array>>;
  /** `size` bytes for each of these threads, each at its own address, one after another. */
  memory(space: MemorySpace, addresses: BigUint64Array, size: number, cells: Uint32Array): Promise<Column<Uint8Array>>;
}
