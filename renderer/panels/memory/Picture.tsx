import { useCallback, useMemo } from 'react';
import { elementCount, formatShape } from '../../../common/tensor-layout';
import type { Grid, Layout, TensorStats } from '../../../protocol/memory';
import type { Size } from '../../widgets/canvas';
import { brief, fractionOf, pixelOf, type Range, rangeOf } from '../../widgets/colours';
import { QueryStatus } from '../../widgets/Status';
import { paintRaster, paintSelection, rasterise } from './paint';
import { useGrid } from './queries';
import { Surface, useSurface } from './Surface';
import type { ViewProps } from './selection';
import type { Viewport } from './viewport';

/** An axis of 3 or 4 that is the last, or the first of three, holds the colours. Without one the picture is grey. */
function channelsOf(layout: Layout): { planes: Layout[]; interleaved: boolean } {
  const { shape, strides, offset } = layout;
  const holdsColours = (axis: number) => shape[axis] === 3 || shape[axis] === 4;
  const last = shape.length - 1;
  const axis = last > 0 && holdsColours(last) ? last : last === 2 && holdsColours(0) ? 0 : undefined;
  if (axis === undefined) return { planes: [layout], interleaved: false };
  const plane = { ...layout, shape: shape.toSpliced(axis, 1), strides: strides.toSpliced(axis, 1) };
  const planes = Array.from({ length: shape[axis] ?? 0 }, (_, at) => ({
    ...plane,
    offset: offset + at * (strides[axis] ?? 0),
  }));
  return { planes, interleaved: axis === last };
}

/** The usual ranges of pixels are kept, so that a dark picture stays dark. Any other is stretched. */
function levelsOf({ dtype }: Layout, { min, max }: Range): Range {
  if (dtype === 'u8') return { min: 0, max: 255 };
  return min >= 0 && max <= 1 ? { min: 0, max: 1 } : { min, max };
}

function compose(grids: Grid[], levels: Range) {
  const [first, ...others] = grids;
  if (!first) return undefined;
  const flags = first.flags.slice();
  for (const other of others)
    for (let cell = 0; cell < flags.length; cell++) flags[cell] = (flags[cell] ?? 0) | (other.flags[cell] ?? 0);
  const level = (channel: number, cell: number) => {
    const { low, high } = grids[channel] ?? first;
    return Math.round(255 * fractionOf((low[cell] ?? 0) / 2 + (high[cell] ?? 0) / 2, levels));
  };
  const pixel = (cell: number) =>
    pixelOf(level(0, cell), level(1, cell), level(2, cell), grids.length === 4 ? level(3, cell) : 255);
  return rasterise({ ...first, flags, unreadable: grids.find((grid) => grid.unreadable)?.unreadable }, { pixel });
}

export function Picture({ tensor, selected, onSelect, stats }: ViewProps & { stats?: TensorStats }) {
  const { layout } = tensor;
  const { planes, interleaved } = channelsOf(layout);
  const shape = planes[0]?.shape ?? [];
  const count = elementCount(shape);
  const wrap = shape.length > 1 ? (shape.at(-1) ?? 1) : Math.ceil(Math.sqrt(count));
  const pixel = interleaved ? Math.floor(selected / planes.length) : selected % count;
  const select = (next: number) => onSelect(selected + (next - pixel) * (interleaved ? planes.length : 1));
  const surface = useSurface(layout, { count, wrap }, { selected: pixel, onSelect: select });
  const plane = (at: number) => planes[at] && { ...tensor, layout: planes[at], comparison: undefined };
  const reads = [
    useGrid(plane(0), surface.window),
    useGrid(plane(1), surface.window),
    useGrid(plane(2), surface.window),
    useGrid(plane(3), surface.window),
  ].slice(0, planes.length);
  // Channels may be mixed only when all of them are of one window.
  const grids = reads.map(({ grid, behind }) => (reads.every((read) => read.grid) ? grid : behind));
  const aligned =
    new Set(
      grids.map(
        (grid) => grid && `${grid.row} ${grid.column} ${grid.rowStep} ${grid.columnStep} ${grid.rows} ${grid.columns}`,
      ),
    ).size === 1;
  const [red, green, blue, alpha] = aligned ? grids : [];
  const levels = useMemo(() => red && levelsOf(layout, stats?.finite ?? rangeOf(red)), [layout, stats, red]);
  const raster = useMemo(
    () =>
      levels &&
      compose(
        [red, green, blue, alpha].filter((grid) => grid !== undefined),
        levels,
      ),
    [red, green, blue, alpha, levels],
  );
  const paint = useCallback(
    (context: CanvasRenderingContext2D, view: Viewport, size: Size) => {
      if (raster) paintRaster(context, raster, view, size);
      paintSelection(context, view, Math.floor(pixel / wrap), pixel % wrap);
    },
    [raster, pixel, wrap],
  );
  const waiting = reads.find(({ query }) => query.loading || (query.problem && query.problem.code !== 'cancelled'));
  return (
    <>
      <Surface {...{ surface, paint }} stale={reads.some((read) => read.stale)} label="Picture">
        <span className="muted ellipsis" title="For colour, make the last size, or the first of three, 3 or 4.">
          {formatShape(shape)} {['grey', '', 'RGB', 'RGBA'][planes.length - 1]}
          {levels && levels.min <= levels.max && `, ${brief(levels.min)} to ${brief(levels.max)}`}
        </span>
      </Surface>
      {waiting && <QueryStatus query={waiting.query} label="Drawing" fraction={waiting.grid?.fraction} />}
    </>
  );
}
