import { type KeyboardEvent, type MouseEvent, type PointerEvent, type RefObject, useRef, useState } from 'react';
import { type GridWindow, MAX_GRID_CELLS } from '../../../protocol/memory';
import { type Size, usePixelRatio, useSize } from '../../widgets/canvas';
import { useWheel } from '../../widgets/wheel';
import { clamp, moveByKey, type ViewProps } from './selection';

/** The element at the canvas's top left corner, and the pixels to an element. */
export interface Viewport {
  x: number;
  y: number;
  scaleX: number;
  scaleY: number;
}

export interface Plane {
  count: number;
  wrap: number;
  /** The most elements that may be on view at once. */
  most: number;
  /** Cells may be wider than tall, to make room for their numbers. */
  stretch?: boolean;
}

/** The lowest cell that has room for a number. */
export const NUMBER_HEIGHT_PX = 10;
const MAX_SCALE = 96;
const NUMBERS_SCALE = 48;
const ZOOM_STEP = 1.6;
/** However oblong the matrix, each side takes at least this part of the canvas's shorter side. */
const LEAST_FILL = 0.25;
const DRAG_PX = 4;
/** Windows start and end at multiples of this many cells, so that panning seldom asks again. */
const WINDOW_CELLS = 16;

/** `zoom` is the pixels to an element, and `x` and `y` are the element in the middle. */
type Camera = { zoom: number; x: number; y: number };

function project(camera: Camera, { count, wrap, most, stretch }: Plane, { width, height }: Size) {
  const rows = Math.ceil(count / wrap);
  const whole = Math.min(width / wrap, height / rows);
  const window = Math.max(Math.sqrt((width * height) / most), (height * Math.min(wrap, width)) / most);
  const fit = count <= most ? whole : Math.max(whole, rows === 1 ? width / most : window);
  const zoom = clamp(camera.zoom, Math.min(fit, MAX_SCALE), MAX_SCALE);
  const least = (elements: number) => Math.min((LEAST_FILL * Math.min(width, height)) / elements, NUMBERS_SCALE);
  const scaleY = Math.max(zoom, least(rows));
  const scaleX = Math.max(
    zoom,
    least(wrap),
    stretch && zoom >= NUMBER_HEIGHT_PX ? Math.min(width / wrap, 4 * zoom) : 0,
  );
  const corner = (middle: number, shown: number, elements: number) =>
    shown >= elements ? (elements - shown) / 2 : clamp(middle - shown / 2, 0, elements - shown);
  const [x, y] = [corner(camera.x, width / scaleX, wrap), corner(camera.y, height / scaleY, rows)];
  return { zoom, x, y, scaleX, scaleY };
}

/** The cells that cover the canvas, none of them smaller than a pixel of the screen. */
function windowOf(
  { x, y, scaleX, scaleY }: Viewport,
  { count, wrap }: Plane,
  { width, height }: Size,
  ratio: number,
): GridWindow {
  const axis = (from: number, pixels: number, scale: number, elements: number, cellPx: number) => {
    const step = Math.max(1, 2 ** Math.ceil(Math.log2(cellPx / scale)));
    const first = Math.floor(Math.max(0, from) / step / WINDOW_CELLS) * WINDOW_CELLS;
    const end = Math.ceil((from + pixels / scale) / step / WINDOW_CELLS) * WINDOW_CELLS;
    return { start: first * step, cells: Math.max(1, Math.min(end, Math.ceil(elements / step)) - first), step };
  };
  for (let cellPx = 1 / ratio; ; cellPx *= 2) {
    const across = axis(x, width, scaleX, wrap, cellPx);
    const down = axis(y, height, scaleY, Math.ceil(count / wrap), cellPx);
    if (across.cells * down.cells > MAX_GRID_CELLS) continue;
    return {
      ...{ wrap, row: down.start, rows: down.cells, rowStep: down.step },
      ...{ column: across.start, columns: across.cells, columnStep: across.step },
    };
  }
}

/** Panning, zooming and selecting on a canvas, by pointer and by keyboard. The selection is kept on view. */
export function useViewport(
  canvas: RefObject<HTMLCanvasElement | null>,
  plane: Plane,
  selection: Pick<ViewProps, 'selected' | 'onSelect'>,
) {
  const { selected, onSelect } = selection;
  const { count, wrap } = plane;
  const size = useSize(canvas);
  const ratio = usePixelRatio();
  const [column, row] = [(selected % wrap) + 0.5, Math.floor(selected / wrap) + 0.5];
  const [camera, setCamera] = useState<Camera>({ zoom: 0, x: column, y: row });
  const [revealed, setRevealed] = useState(selected);
  const { zoom, ...view } = project(camera, plane, size);
  const toCamera = (to: number, x: number, y: number, atX = size.width / 2, atY = size.height / 2) => {
    const next = project({ zoom: to, x, y }, plane, size);
    const middle = { x: x + (size.width / 2 - atX) / next.scaleX, y: y + (size.height / 2 - atY) / next.scaleY };
    // Zoomed all the way out, it stays so when the panel is resized.
    setCamera({ zoom: to < next.zoom ? 0 : next.zoom, ...middle });
  };
  const [selectedX, selectedY] = [(column - view.x) * view.scaleX, (row - view.y) * view.scaleY];
  const onView = selectedX >= 0 && selectedX <= size.width && selectedY >= 0 && selectedY <= size.height;
  if (revealed !== selected) {
    setRevealed(selected);
    if (!onView) toCamera(camera.zoom, column, row);
  }

  const pointOf = ({ offsetX, offsetY }: globalThis.MouseEvent) =>
    [view.x + offsetX / view.scaleX, view.y + offsetY / view.scaleY, offsetX, offsetY] as const;
  useWheel(canvas, (event) => toCamera(zoom * ZOOM_STEP ** (-event.deltaY / 120), ...pointOf(event)));
  const zoomBy = (steps: number) => toCamera(zoom * ZOOM_STEP ** steps, column, row);
  const drag = useRef<{ grabbed: ReturnType<typeof pointOf>; moved: boolean }>(undefined);

  const handlers = {
    onPointerDown({ nativeEvent, currentTarget, pointerId, button }: PointerEvent) {
      if (button !== 0) return;
      currentTarget.setPointerCapture(pointerId);
      drag.current = { grabbed: pointOf(nativeEvent), moved: false };
    },
    onPointerMove({ nativeEvent: { offsetX, offsetY } }: PointerEvent) {
      if (!drag.current) return;
      const [x, y, fromX, fromY] = drag.current.grabbed;
      drag.current.moved ||= Math.hypot(offsetX - fromX, offsetY - fromY) > DRAG_PX;
      if (drag.current.moved) toCamera(camera.zoom, x, y, offsetX, offsetY);
    },
    onPointerUp({ nativeEvent }: PointerEvent) {
      const [x, y] = pointOf(nativeEvent);
      const element = (count > wrap ? Math.floor(y) : 0) * wrap + Math.floor(x);
      if (drag.current?.moved === false && x >= 0 && x < wrap && element >= 0 && element < count) onSelect(element);
      drag.current = undefined;
    },
    onDoubleClick: ({ nativeEvent }: MouseEvent) =>
      toCamera(zoom < NUMBERS_SCALE ? NUMBERS_SCALE : 0, ...pointOf(nativeEvent)),
    onKeyDown(event: KeyboardEvent) {
      const to = { '+': zoom * ZOOM_STEP, '=': zoom * ZOOM_STEP, '-': zoom / ZOOM_STEP, 0: 0, Enter: NUMBERS_SCALE }[
        event.key
      ];
      if (to !== undefined && !event.ctrlKey) toCamera(to, column, row);
      else moveByKey(event, selection, { count, wrap, pageRows: Math.ceil(size.height / view.scaleY) });
    },
  };
  return { view, window: size.height > 0 ? windowOf(view, plane, size, ratio) : undefined, handlers, zoomBy };
}
