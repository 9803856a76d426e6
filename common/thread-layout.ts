import { type GpuThread, WARP_SIZE } from '../protocol/coordinates';
import type {
  LineGroup,
  ResidentBlock,
  ResidentKernel,
  ResidentThreads,
  ThreadLayout,
} from '../protocol/resident-threads';
import { fromLinearIndex, linearIndex, sameDim3, volume } from './coordinates';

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
