import { formatDim3, linearIndex, sameDim3, volume } from '../../../../common/coordinates';
import { WARP_SIZE } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import type { Readings, SweepExtent, SweepOutline } from '../../../../protocol/sweep';
import type { TransactionOptions } from '../../backends/cuda-gdb/connection';
import { readSmsOfBlock } from '../../backends/cuda-gdb/lane-values';
import type { Stop } from '../../control/stop';
import { type LaneGroup, layOutThreads, type Warp } from '../../model/lane-groups';
import { threadSourceOf } from '../threads/source';
import { listResidents, listWarps } from '../threads/warps';

/** The threads of a sweep. */
export interface Extent {
  outline: SweepOutline;
  /** In the order of their cells. */
  groups: LaneGroup[];
  cellsOf(groups: LaneGroup[]): Uint32Array;
}

export function extentOf(warps: Warp[], kind: SweepExtent['kind']): Extent {
  const { layout, firstCells } = layOutThreads(warps);
  const groups = [...firstCells.keys()].flatMap((warp) => warp.groups);
  const cellsOf = (some: LaneGroup[]) => cellsFrom(some, (warp) => firstCells.get(warp));
  const cells = cellsOf(groups);
  const live = new Uint8Array(layout.cells);
  for (const cell of cells) live[cell] = 1;
  const [first, count] = kind === 'warp' ? [(warps[0]?.index ?? 0) * WARP_SIZE, WARP_SIZE] : [0, layout.cells];
  return { outline: { ...layout, first, count, live, total: cells.length }, groups, cellsOf };
}

/** The lanes that none of these readings is of. */
export function unreadIn({ outline, groups, cellsOf }: Extent, readings: Readings[]): LaneGroup[] {
  if (readings.reduce((sum, { cells }) => sum + cells.length, 0) === outline.total) return [];
  const isRead = new Uint8Array(outline.cells);
  for (const { cells } of readings) for (const cell of cells) isRead[cell] = 1;
  return groups.flatMap((group) => {
    const cells = cellsOf([group]);
    const lanes = group.lanes.filter((_, at) => !isRead[cells[at] as number]);
    return lanes.length > 0 ? { ...group, lanes } : [];
  });
}

export const countLanes = (groups: LaneGroup[]) => groups.reduce((sum, { lanes }) => sum + lanes.length, 0);

export function cellsFrom(groups: LaneGroup[], firstCellOf: (warp: Warp) => number | undefined): Uint32Array {
  const cells = new Uint32Array(countLanes(groups));
  let at = 0;
  for (const { warp, lanes } of groups) {
    const first = firstCellOf(warp) ?? 0;
    for (const lane of lanes) cells[at++] = first + lane;
  }
  return cells;
}

/** On a live GPU, a warp or a block costs only its own SM. */
export async function warpsIn(stop: Stop, extent: SweepExtent, options: TransactionOptions): Promise<Warp[]> {
  const { kernels } = await listResidents(stop);
  if (kernels.length === 0)
    throw new WarplensError('not-found', 'No thread is on a GPU at this stop.', 'Stop inside a kernel.');
  if (extent.kind === 'all') return (await threadSourceOf(stop)).warps;
  const { block, thread } = extent.thread;
  const kernel = kernels.find(({ id }) => id === extent.thread.kernel);
  if (!kernel)
    throw new WarplensError(
      'not-found',
      `Kernel ${extent.thread.kernel} is not running.`,
      `Running: ${kernels.map(({ id }) => id).join(', ')}.`,
    );
  if (block.some((at, axis) => at >= (kernel.grid[axis] ?? 0))) {
    throw new WarplensError(
      'bad-input',
      `Block ${formatDim3(block)} is outside the grid.`,
      `The grid is ${kernel.grid.join('×')} blocks.`,
    );
  }
  const { selection, abilities } = stop.session.state;
  const selected = selection?.thread;
  // The selected thread's SM is known already, which spares a round trip.
  const sms = async () =>
    selected?.kind === 'gpu' && selected.kernel === kernel.id && sameDim3(selected.block, block)
      ? [{ device: selected.device, sm: selected.sm }]
      : stop.exclusive((tx) => readSmsOfBlock(tx, kernel, block), options);
  const isFree = !abilities.live && stop.session.host.local;
  const nearby = isFree ? (await threadSourceOf(stop)).warps : await listWarps(stop, await sms(), options);
  const index = Math.floor(Math.min(linearIndex(thread, kernel.block), volume(kernel.block) - 1) / WARP_SIZE);
  const warps = nearby.filter(
    (warp) =>
      warp.kernel.id === kernel.id && sameDim3(warp.block, block) && (extent.kind === 'block' || warp.index === index),
  );
  if (warps.length > 0) return warps;
  throw new WarplensError(
    'no-such-thread',
    `${extent.kind === 'warp' ? `Warp ${index} of block` : 'Block'} ${formatDim3(block)} is not on the GPU: it has finished, or has not begun.`,
    'Choose a resident block; the GPU map and `warplens threads` show them.',
  );
}
