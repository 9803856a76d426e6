import type { Size } from '../../widgets/canvas';
import type { Section, Tile } from './sections';

/** In cells. */
export interface Box extends Size {
  x: number;
  y: number;
}

/** Sections laid out on a plane in which a thread is one unit square, so that one bitmap holds them all. */
export interface Scene extends Size {
  /** For each square: a cell, `VACANT` inside a tile, or `GAP` between tiles. */
  squares: Int32Array;
  /** For each cell its square, or -1. */
  squareOf: Int32Array;
  tiles: (Box & { tile: Tile })[];
  clusters: Box[];
  /** `y` is the bottom of the text. */
  headings: { y: number; text: string }[];
  gap: { x: number; y: number };
}

export const VACANT = -1;
export const GAP = -2;

/** In pixels, with the whole scene on view. */
export const MARGIN = 8;
const MAX_FITTED_CELL = 44;
const LABELLED_WIDTH = 52;
const ROOM = { label: 14, heading: 15, beside: 10, tight: 2.5 };

export const fitScale = (scene: Size, view: Size) =>
  Math.max(
    0.01,
    Math.min(MAX_FITTED_CELL, (view.width - 2 * MARGIN) / scene.width, (view.height - 2 * MARGIN) / scene.height),
  );

interface Spacing {
  x: number;
  y: number;
  heading: number;
}

interface Placement extends Size {
  rows: { section: Section; columns: number; left: number; top: number }[];
}

function place(sections: Section[], gap: Spacing, room: number): Placement {
  const placement: Placement = { width: 1, height: 0, rows: [] };
  let right = 0;
  for (const section of sections) {
    const step = section.columnStep ?? 1;
    const fitting = Math.max(1, Math.floor((room + gap.x) / (section.width + gap.x) / step)) * step;
    const columns = section.columns ?? Math.min(section.tiles.length, fitting);
    const width = columns * (section.width + gap.x) - gap.x;
    const previous = placement.rows.at(-1);
    const beside = section.continues && previous && right + 3 * gap.x + width <= room;
    const titles = (section.heading ? gap.heading : 0) + (section.heading || section.tiles[0]?.label ? gap.y : 0);
    const left = beside ? right + 3 * gap.x : 0;
    const top = beside ? previous.top : placement.height + titles + (previous ? Math.ceil(gap.heading / 2) : 0);
    placement.rows.push({ section, columns, left, top });
    right = left + width;
    placement.width = Math.max(placement.width, right);
    placement.height = top + Math.ceil(section.tiles.length / columns) * (section.height + gap.y) - gap.y;
  }
  return placement;
}

/** Tries each length of row, and takes the one with which the threads come out largest. */
function bestPlacement(sections: Section[], gap: Spacing, view: Size): Placement {
  const pitch = Math.min(...sections.map(({ width }) => width)) + gap.x;
  const most = sections.reduce((sum, { tiles }) => sum + tiles.length + 1, 0);
  let best = place(sections, gap, 0);
  for (let columns = 2; columns <= most; columns++) {
    const next = place(sections, gap, columns * pitch - gap.x);
    if (fitScale(next, view) >= fitScale(best, view)) best = next;
    if (next.width / next.height > (4 * view.width) / view.height) break;
  }
  return best;
}

export function layOut(sections: Section[], cells: number, view: Size): Scene {
  // Text needs room in pixels, and that room changes the scale, so this goes round a few times.
  let gap: Spacing = { x: 2, y: 2, heading: 0 };
  let placement = bestPlacement(sections, gap, view);
  const labelled = (sections[0]?.width ?? 0) * fitScale(placement, view) >= LABELLED_WIDTH * 1.4;
  for (let round = 0; round < 3; round++) {
    const units = (pixels: number) => Math.ceil(pixels / fitScale(placement, view));
    const tight = Math.max(2, units(ROOM.tight));
    gap = {
      x: labelled ? units(ROOM.beside) : tight,
      y: labelled ? units(ROOM.label) : tight,
      heading: units(ROOM.heading),
    };
    placement = bestPlacement(sections, gap, view);
  }

  const { width, height } = placement;
  const squares = new Int32Array(width * height).fill(GAP);
  const scene: Scene = {
    width,
    height,
    gap,
    squares,
    squareOf: new Int32Array(cells).fill(-1),
    tiles: [],
    clusters: [],
    headings: [],
  };
  for (const { section, columns, left, top } of placement.rows) {
    if (section.heading) scene.headings.push({ y: top - gap.y, text: section.heading });
    const clusters = new Map<string, Box>();
    for (const [at, tile] of section.tiles.entries()) {
      const row = Math.floor(at / columns);
      const box = {
        x: left + (at % columns) * (section.width + gap.x),
        y: top + row * (section.height + gap.y),
        width: section.width,
        height: section.height,
      };
      fill(scene, box, tile);
      if (!tile.cluster) continue;
      // Where the rows are not those of the grid, a cluster is outlined row by row.
      const key = section.columns ? tile.cluster : `${tile.cluster} ${row} ${runStart(section.tiles, at)}`;
      const { x, y } = clusters.get(key) ?? box;
      clusters.set(key, { x, y, width: box.x + box.width - x, height: box.y + box.height - y });
    }
    scene.clusters.push(...clusters.values());
  }
  return scene;
}

function runStart(tiles: Tile[], at: number): number {
  let start = at;
  while (tiles[start - 1]?.cluster === tiles[at]?.cluster) start--;
  return start;
}

function fill(scene: Scene, box: Box, tile: Tile): void {
  scene.tiles.push({ ...box, tile });
  for (let row = 0; row < box.height; row++) {
    for (let column = 0; column < box.width; column++) {
      const square = (box.y + row) * scene.width + box.x + column;
      const cell = tile.cellAt?.(row * box.width + column) ?? VACANT;
      scene.squares[square] = cell;
      if (cell >= 0) scene.squareOf[cell] = square;
    }
  }
}

export function cellAtPoint(scene: Scene, x: number, y: number): number {
  const inside = x >= 0 && y >= 0 && x < scene.width && y < scene.height;
  return inside ? (scene.squares[Math.floor(y) * scene.width + Math.floor(x)] ?? GAP) : GAP;
}

export const tileAtPoint = ({ tiles }: Scene, x: number, y: number) =>
  tiles.find((box) => x >= box.x && y >= box.y && x < box.x + box.width && y < box.y + box.height);

export function boxOfCell(scene: Scene, cell: number): Box | undefined {
  const square = scene.squareOf[cell] ?? -1;
  return square < 0 ? undefined : { x: square % scene.width, y: Math.floor(square / scene.width), width: 1, height: 1 };
}

/** Joins rising cells into boxes: along a row, and then rows of one length. Undefined if there are more than `limit`. */
export function boxesOfCells(scene: Scene, cells: number[], limit: number): Box[] | undefined {
  const runs: Box[] = [];
  for (const cell of cells) {
    const [box, last] = [boxOfCell(scene, cell), runs.at(-1)];
    if (box && last?.y === box.y && last.x + last.width === box.x) last.width++;
    else if (box) runs.push(box);
  }
  const boxes: Box[] = [];
  for (const run of runs) {
    const last = boxes.at(-1);
    if (last?.x === run.x && last.width === run.width && last.y + last.height === run.y) last.height++;
    else if (boxes.push(run) > limit) return undefined;
  }
  return boxes;
}

/** The nearest live cell in a direction, across gaps. Along a row it goes on into the next. */
export function neighbourCell(
  scene: Scene,
  cell: number,
  [dx, dy]: [number, number],
  isLive: (cell: number) => boolean,
): number | undefined {
  const step = dx + dy * scene.width;
  for (let square = (scene.squareOf[cell] ?? -1) + step; square >= 0 && square < scene.squares.length; square += step) {
    const found = scene.squares[square] ?? GAP;
    if (found >= 0 && isLive(found)) return found;
  }
  return undefined;
}
