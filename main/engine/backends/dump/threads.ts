import { volume } from '../../../../common/coordinates';
import { WARP_SIZE } from '../../../../protocol/coordinates';
import { type Block, type CallStack, type GpuState, LaneStatus, type WarpState } from '../../model/gpu-state';
import { damaged } from './file';
import { cellsPerBlock, type Launch, type Launches } from './launches';
import { type Row, Section, type Tables } from './sections';

export type KernelIds = (device: number, gridId: number) => number | undefined;

/** The threads of a dump, and the rows under which their registers and memory are filed. */
export interface Threads
  extends Pick<GpuState, 'kernels' | 'blocks' | 'cells' | 'warps' | 'stacks' | 'stackOf' | 'exceptionOf' | 'statusOf'> {
  /** By cell, and by `cell >> 5`. */
  laneRows: Int32Array;
  warpRows: Int32Array;
  /** By `cell >> 5`. */
  owners: ({ row: number; launch: Launch; block: Block } | undefined)[];
}

/** A hundred full GPUs. */
const MAX_CELLS = 2 ** 25;

/** By `CUDBGCbuThreadState`. The states after these wait at one of the warp's convergence barriers. */
const STATUSES = [
  LaneStatus.unknown,
  LaneStatus.ready,
  LaneStatus.ready,
  LaneStatus.sleeping,
  LaneStatus.sleeping,
  LaneStatus.ready,
  LaneStatus.atWarpSync,
  LaneStatus.atWarpSync,
  LaneStatus.atWarpSync,
];
const LAST_STATE = 24;

/** Blocks, warps and lanes. The numbers are the offsets of fields in cudacoredump.h's structs. */
export async function readThreads(
  tables: Tables,
  { launches, sms }: Launches,
  kernelIds?: KernelIds,
): Promise<Threads> {
  const { file } = tables.sections;
  const byGrid = new Map(launches.map((launch) => [`${launch.kernel.device} ${launch.kernel.gridId}`, launch]));
  const owners = await tables.below(sms, Section.blocks, (row, { device, sm }) => {
    const launch = byGrid.get(`${device} ${Number(BigInt.asIntN(64, row.u64(0)))}`);
    if (!launch) throw damaged(file, `a block on SM ${sm} belongs to no grid`);
    const { kernel } = launch;
    const block: Block = { kernel, index: row.dim3(8), sm, firstCell: -1 };
    if (kernel.cluster) block.clusterIndex = row.dim3(24);
    return { row: row.id, launch, block };
  });
  const listed = await tables.below(owners, Section.warps, (row, owner) => {
    const warp: WarpState = {
      block: owner.block,
      slot: row.u32(8),
      validLanes: row.u32(12),
      activeLanes: row.u32(16),
      atBreakpoint: row.u32(20) !== 0,
    };
    if (row.u32(24)) warp.errorPc = row.u64(0);
    return { row: row.id, owner, warp };
  });
  const resident = listed.filter(({ warp }) => warp.validLanes !== 0);

  // cuda-gdb numbers a dump's kernels as it meets them: the one that stopped first, then by SM and warp.
  const met = resident
    .map(({ warp }) => warp)
    .sort((a, b) => a.block.kernel.device - b.block.kernel.device || a.block.sm - b.block.sm || a.slot - b.slot);
  const stopped = met.find(({ errorPc, atBreakpoint }) => atBreakpoint || errorPc !== undefined) ?? [];
  const kernels = [
    ...new Set([...[stopped, met].flat().map(({ block }) => block.kernel), ...launches.map(({ kernel }) => kernel)]),
  ];
  for (const [at, kernel] of kernels.entries())
    kernel.id = kernelIds ? (kernelIds(kernel.device, kernel.gridId) ?? -1 - at) : at;

  // A linear index in a large grid does not fit a number.
  const blocks = [...new Set(met.map(({ block }) => block))].sort(
    (a, b) =>
      a.kernel.id - b.kernel.id || a.index[2] - b.index[2] || a.index[1] - b.index[1] || a.index[0] - b.index[0],
  );
  let cells = 0;
  for (const block of blocks) {
    block.firstCell = cells;
    cells += cellsPerBlock(block.kernel.block);
  }
  if (cells > MAX_CELLS) throw damaged(file, 'it has more blocks than any machine can hold');

  const threads: Threads = {
    kernels: kernels.sort((a, b) => a.id - b.id),
    blocks,
    cells,
    warps: new Array(cells / WARP_SIZE).fill(undefined),
    owners: new Array(cells / WARP_SIZE).fill(undefined),
    warpRows: new Int32Array(cells / WARP_SIZE).fill(-1),
    laneRows: new Int32Array(cells).fill(-1),
    stacks: [],
    stackOf: new Int32Array(cells).fill(-1),
    exceptionOf: new Uint8Array(cells),
    statusOf: new Uint8Array(cells),
  };
  const stacks = new StackTree();
  const callers: { cell: number; section: number; depth: number }[] = [];
  const seenLanes = new Uint32Array(resident.length);
  const readLane = (row: Row, at: number) => {
    const { warp, owner, row: warpRow } = resident[at] as (typeof resident)[number];
    const { kernel, firstCell, sm } = warp.block;
    const lane = row.u32(16);
    if (lane < WARP_SIZE && ((warp.validLanes >>> lane) & 1) === 0) return;
    const thread = row.u32(20) + kernel.block[0] * (row.u32(24) + kernel.block[1] * row.u32(28));
    const cell = firstCell + thread;
    if (thread >= volume(kernel.block) || thread % WARP_SIZE !== lane || (threads.warps[cell >> 5] ?? warp) !== warp)
      throw damaged(file, `lane ${lane} of warp ${warp.slot} on SM ${sm} is not a thread of its block`);
    seenLanes[at] = (seenLanes[at] as number) | (1 << lane);
    threads.warps[cell >> 5] = warp;
    threads.owners[cell >> 5] = owner;
    threads.warpRows[cell >> 5] = warpRow;
    threads.laneRows[cell] = row.id;
    threads.exceptionOf[cell] = Math.min(row.u32(32), 255);
    const state = row.u32(48);
    threads.statusOf[cell] = STATUSES[state] ?? (state <= LAST_STATE ? LaneStatus.reconverging : LaneStatus.unknown);
    threads.stackOf[cell] = stacks.step(stacks.root(row.u32(40)), row, 0);
    const depth = row.u32(36);
    if (depth > 0) callers.push({ cell, section: tables.child(row.id, Section.callStack), depth });
  };
  await tables.eachRow(
    resident.map(({ row }) => tables.child(row, Section.lanes)),
    readLane,
  );
  const lacking = resident.find(({ warp }, at) => warp.validLanes !== seenLanes[at])?.warp;
  if (lacking) throw damaged(file, `lanes of warp ${lacking.slot} on SM ${lacking.block.sm} are missing`);

  await tables.eachRow(
    callers.map(({ section }) => section),
    (row, at) => {
      const { cell, depth } = callers[at] as (typeof callers)[number];
      if (row.u32(16) < depth) threads.stackOf[cell] = stacks.step(threads.stackOf[cell] as number, row, 8);
    },
  );
  threads.stacks = stacks.collect(threads.stackOf);
  return threads;
}

/** Call stacks with the same innermost frames share nodes, so a thread's stack is one number. */
class StackTree {
  private readonly nodes: { inner: number; pc: bigint; outer: Map<bigint, number> }[] = [];
  private readonly roots = new Map<number, number>();
  /** Most lanes stand where the one before does. */
  private last = { from: -1, low: 0, high: 0, node: -1 };

  /** A root holds the depth in syscalls in place of a PC. */
  root(syscallDepth: number): number {
    const known = this.roots.get(syscallDepth);
    if (known !== undefined) return known;
    this.roots.set(syscallDepth, this.nodes.length);
    return this.nodes.push({ inner: -1, pc: BigInt(syscallDepth), outer: new Map() }) - 1;
  }

  /** The stack `from`, with the address in this field as its next frame. */
  step(from: number, row: Row, field: number): number {
    const low = row.u32(field);
    const high = row.u32(field + 4);
    if (from === this.last.from && low === this.last.low && high === this.last.high) return this.last.node;
    const pc = row.u64(field);
    const outer = this.nodes[from]?.outer;
    const node = outer?.get(pc) ?? this.nodes.push({ inner: from, pc, outer: new Map() }) - 1;
    outer?.set(pc, node);
    this.last = { from, low, high, node };
    return node;
  }

  /** The stacks that threads have. Each node in `stackOf` is replaced by its position among them. */
  collect(stackOf: Int32Array): CallStack[] {
    const stacks: CallStack[] = [];
    const positions = new Int32Array(this.nodes.length).fill(-1);
    for (let cell = 0; cell < stackOf.length; cell++) {
      const node = stackOf[cell] as number;
      if (node < 0) continue;
      if (positions[node] === -1) {
        const pcs: bigint[] = [];
        for (let at = this.nodes[node]; at; at = this.nodes[at.inner]) pcs.push(at.pc);
        positions[node] = stacks.push({ syscallDepth: Number(pcs.pop()), pcs: pcs.reverse() }) - 1;
      }
      stackOf[cell] = positions[node] as number;
    }
    return stacks;
  }
}
