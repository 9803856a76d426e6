import { useCallback, useState } from 'react';
import { elementCount, formatIndices } from '../../../common/tensor-layout';
import { Flag, type Grid } from '../../../protocol/memory';
import { token } from '../../core/theme';
import type { Size } from '../../widgets/canvas';
import { brief, fractionOf, rangeOf } from '../../widgets/colours';
import { QueryStatus } from '../../widgets/Status';
import { WholeNumbers } from '../../widgets/WholeNumbers';
import { Pick } from './Field';
import { hatching, strokeWithHalo, traceMark } from './paint';
import { useGrid } from './queries';
import { Surface, useSurface } from './Surface';
import type { ViewProps } from './selection';
import type { Viewport } from './viewport';

const MARGIN_PX = 16;
const EXTENTS = ['selected row', 'all elements'] as const;

/** A cell of many elements is drawn from its lowest to its highest, so that no spike is lost. */
function paintLine(context: CanvasRenderingContext2D, grid: Grid, view: Viewport, { width, height }: Size): void {
  const range = rangeOf(grid);
  const cellPx = grid.columnStep * view.scaleX;
  const xOf = (cell: number) => (grid.column - view.x) * view.scaleX + (cell + 0.5) * cellPx;
  const yOf = (value: number) => height - MARGIN_PX - fractionOf(value, range) * (height - 2 * MARGIN_PX);
  const having = (flag: number) => [...grid.flags.keys()].filter((cell) => (grid.flags[cell] ?? 0) & flag);
  context.fillStyle = hatching(context);
  for (const cell of having(Flag.unreadable)) context.fillRect(xOf(cell) - cellPx / 2, 0, cellPx, height);
  for (const [flag, colour] of [
    [Flag.changed, '--warning'],
    [Flag.mismatch, '--error'],
  ] as const) {
    context.fillStyle = token(colour);
    for (const cell of having(flag)) context.fillRect(xOf(cell) - cellPx / 2, height - 4, Math.max(2, cellPx), 4);
  }
  const levels =
    range.min > range.max ? [] : new Set([range.min, range.max, ...(range.min < 0 && range.max > 0 ? [0] : [])]);
  context.fillStyle = token('--border');
  for (const level of levels) context.fillRect(0, Math.round(yOf(level)), width, 1);

  context.beginPath();
  let joined = false;
  for (const [cell, low] of grid.low.entries()) {
    const high = grid.high[cell] ?? 0;
    if (low <= high) {
      context[joined ? 'lineTo' : 'moveTo'](xOf(cell), yOf(low));
      context.lineTo(xOf(cell), yOf(high) - 0.01);
      if (cellPx > 8) context.rect(xOf(cell) - 1, yOf(high) - 1, 2, 2);
      context.moveTo(xOf(cell), yOf(high));
    }
    joined = low <= high;
  }
  Object.assign(context, { strokeStyle: token('--series-1'), lineWidth: 1.5, lineCap: 'round' }).stroke();
  for (const kind of ['inf', 'nan'] as const) {
    context.beginPath();
    for (const cell of having(Flag[kind])) traceMark(context, kind, xOf(cell), MARGIN_PX / 2);
    strokeWithHalo(context, token(`--heat-${kind}`));
  }
  context.fillStyle = token('--muted');
  for (const level of levels) context.fillText(brief(level), 4, yOf(level) + (level === range.min ? 7 : -6));
}

export function LinePlot({ tensor, selected, onSelect }: ViewProps) {
  const { layout } = tensor;
  const [extent, setExtent] = useState<(typeof EXTENTS)[number] | undefined>('selected row');
  const wrap = extent === 'selected row' ? (layout.shape.at(-1) ?? 1) : elementCount(layout.shape);
  const [row, column] = [Math.floor(selected / wrap), selected % wrap];
  const selection = { selected: column, onSelect: (next: number) => onSelect(row * wrap + next) };
  const surface = useSurface(layout, { count: wrap, wrap }, selection);
  const { query, grid, behind, stale } = useGrid(tensor, surface.window && { ...surface.window, row });
  const shown = grid ?? (behind?.row === row ? behind : undefined);
  const paint = useCallback(
    (context: CanvasRenderingContext2D, view: Viewport, size: Size) => {
      context.fillStyle = token('--accent');
      context.fillRect(Math.round((column + 0.5 - view.x) * view.scaleX), 0, 1, size.height);
      if (shown) paintLine(context, shown, view, size);
    },
    [shown, column],
  );
  const { x, scaleX } = surface.view;
  const ends = [Math.max(0, x), Math.min(wrap - 1, x + (surface.canvas.current?.clientWidth ?? 0) / scaleX)];
  return (
    <>
      <Surface {...{ surface, stale, paint }} label="Line plot">
        {layout.shape.length > 1 && <Pick label="Plot" choices={EXTENTS} value={extent} onPick={setExtent} />}
        <span className="mono muted ellipsis">
          {scaleX > 0 && (
            <WholeNumbers>
              {ends.map((end) => formatIndices(layout.shape, row * wrap + Math.floor(end))).join(' to ')}
            </WholeNumbers>
          )}
        </span>
      </Surface>
      {query.problem?.code !== 'cancelled' && <QueryStatus query={query} label="Drawing" fraction={grid?.fraction} />}
    </>
  );
}
