import { DTYPE_BYTES, nibbleAt } from '../../../../common/dtypes';
import { Flag, type Grid, type GridWindow } from '../../../../protocol/memory';
import { assertWithinLimit, type Job, scan } from './scan';
import type { Block, Span } from './tensor';

/** How often a grid that is filling up is shown. Each time sends all of it. */
const UPDATE_MS = 200;

/** Reduces a window of the tensor to cells. Every element is looked at, so no cell hides a NaN or an infinity. */
export async function gridOf(job: Job, window: GridWindow, difference: boolean, update: (grid: Grid) => void) {
  const { tensor } = job;
  const cells = window.rows * window.columns;
  const exact = window.rowStep === 1 && window.columnStep === 1;
  const grid: Grid = {
    ...window,
    low: new Float64Array(cells).fill(Infinity),
    high: new Float64Array(cells).fill(-Infinity),
    flags: new Uint8Array(cells).fill(Flag.pending),
    bytes: exact ? new Uint8Array(Math.ceil(cells * DTYPE_BYTES[tensor.dtype])) : undefined,
    fraction: 0,
  };
  let nextUpdate = 0;
  const progress = (fraction: number) => {
    grid.fraction = fraction;
    if (fraction === 1 || performance.now() < nextUpdate) return;
    nextUpdate = performance.now() + UPDATE_MS;
    update(grid);
  };
  await scan({ ...job, progress }, spansOf(window, tensor.count), (block) => {
    const values = (difference && block.against?.differences) || block.values;
    for (let from = 0; from < block.values.length; ) {
      const element = block.start + from;
      const [row, column] = [Math.floor(element / window.wrap), element % window.wrap];
      const to = Math.min(block.values.length, from + window.wrap - column);
      const rowStart = Math.floor((row - window.row) / window.rowStep) * window.columns;
      reduceRun(grid, block, values, from, to, rowStart, column - window.column);
      from = to;
    }
  });
  // What is still pending lies past the last element.
  return { ...grid, flags: grid.flags.map((flags) => flags & ~Flag.pending), fraction: 1 };
}

function spansOf({ wrap, row, column, rows, columns, rowStep, columnStep }: GridWindow, total: number): Span[] {
  const width = Math.min(columns * columnStep, wrap - column);
  const height = Math.min(rows * rowStep, Math.ceil(total / wrap) - row);
  const span = (start: number, count: number) => ({ start, count: Math.min(count, total - start) });
  if (width < 1 || height < 1) return [];
  if (width === wrap) return [span(row * wrap, height * wrap)];
  // Each row of a narrow window costs at least a page, whatever its width.
  assertWithinLimit(height * 4096);
  return Array.from({ length: height }, (_, at) => span((row + at) * wrap + column, width)).filter(
    ({ count }) => count > 0,
  );
}

/** Takes in elements `from` up to `to` of the block, which lie in one row, starting `column` elements into the window. */
function reduceRun(
  grid: Grid,
  block: Block,
  values: Float64Array,
  from: number,
  to: number,
  rowStart: number,
  column: number,
) {
  const { low, high, flags, columnStep } = grid;
  const marks = block.flagged ? block.flags : undefined;
  let cell = rowStart + Math.floor(column / columnStep);
  if (grid.bytes) copyElements(block, from, to, grid.bytes, cell);
  let end = from + columnStep - (column % columnStep);
  for (let at = from; at < to; cell++, end += columnStep) {
    let least = low[cell] ?? 0;
    let most = high[cell] ?? 0;
    let found = (flags[cell] ?? 0) & ~Flag.pending;
    for (const last = Math.min(end, to); at < last; at++) {
      if (marks) {
        found |= marks[at] ?? 0;
        if ((marks[at] ?? 0) & Flag.unreadable) continue;
      }
      const value = values[at] ?? 0;
      if (Number.isFinite(value)) {
        if (value < least) least = value;
        if (value > most) most = value;
      } else found |= Number.isNaN(value) ? Flag.nan : Flag.inf;
    }
    low[cell] = least;
    high[cell] = most;
    flags[cell] = found;
    if (found & Flag.unreadable) grid.unreadable ??= block.reason;
  }
}

function copyElements(block: Block, from: number, to: number, bytes: Uint8Array, cell: number): void {
  const size = DTYPE_BYTES[block.dtype];
  if (size >= 1) bytes.set(block.bytes.subarray(from * size, to * size), cell * size);
  for (let at = from, place = cell; size < 1 && at < to; at++, place++)
    bytes[place >> 1] = (bytes[place >> 1] ?? 0) | (nibbleAt(block.bytes, at) << (4 * (place & 1)));
}
