import { warpsPerBlock } from '../../../common/thread-layout';
import { type Dim3, type LaneRef, WARP_SIZE } from '../../../protocol/coordinates';
import type { ResidentBlock, ResidentKernel, ThreadLayout } from '../../../protocol/resident-threads';

export interface Sm {
  device: number;
  sm: number;
}

export interface Warp extends Sm {
  slot: number;
  kernel: ResidentKernel;
  block: Dim3;
  /** Its position in its block. */
  index: number;
  groups: LaneGroup[];
}

/** The lanes of one warp that stand at one instruction, and are all active or all divergent. */
export interface LaneGroup {
  warp: Warp;
  pc: string;
  lanes: number[];
  active: boolean;
  /** Their position in `GpuState.stacks`. Without it, their callers may differ. */
  stack?: number;
}

export const ALL_LANES = Array.from({ length: WARP_SIZE }, (_, lane) => lane);

export const laneOf = ({ device, sm, warp }: Sm & { warp: number }, lane: number): LaneRef => ({
  kind: 'lane',
  device,
  sm,
  warp,
  lane,
});

export const laneRef = ({ device, sm, slot }: Warp, lane: number) => laneOf({ device, sm, warp: slot }, lane);
export const leaderOf = ({ warp, lanes }: LaneGroup) => laneRef(warp, lanes[0] ?? 0);

/** A linear index in a large grid does not fit a number. */
const compareBlocks = (a: Warp, b: Warp) =>
  a.kernel.id - b.kernel.id || a.block[2] - b.block[2] || a.block[1] - b.block[1] || a.block[0] - b.block[0];

/** Gives each block of these warps its cells, and each warp its first cell, in rising order. */
export function layOutThreads(warps: Warp[]): { layout: ThreadLayout; firstCells: Map<Warp, number> } {
  const layout: ThreadLayout = { blocks: [], cells: 0 };
  const firstCells = new Map<Warp, number>();
  let current: { warp: Warp; block: ResidentBlock } | undefined;
  for (const warp of warps.toSorted((a, b) => compareBlocks(a, b) || a.index - b.index)) {
    if (!current || compareBlocks(current.warp, warp) !== 0) {
      current = { warp, block: { kernel: warp.kernel, index: warp.block, sm: warp.sm, firstCell: layout.cells } };
      layout.blocks.push(current.block);
      layout.cells += warpsPerBlock(warp.kernel) * WARP_SIZE;
    }
    firstCells.set(warp, current.block.firstCell + warp.index * WARP_SIZE);
  }
  return { layout, firstCells };
}
