import {
  type KeyboardEvent,
  type MouseEvent,
  type PointerEvent,
  type ReactNode,
  useCallback,
  useEffect,
  useMemo,
  useRef,
  useState,
} from 'react';
import { cellOfThread, threadOfCell } from '../../../common/thread-layout';
import { WARP_SIZE } from '../../../protocol/coordinates';
import type { ThreadLayout } from '../../../protocol/resident-threads';
import { focusThread, useSteadyFocus } from '../../core/session';
import { openContextMenu } from '../../widgets/ContextMenu';
import { type Size, useCanvas, usePixelRatio, useSize } from '../../widgets/canvas';
import { IconButton } from '../../widgets/Icon';
import { useWheel } from '../../widgets/wheel';
import type { Colouring } from './colourings';
import { makePicture, paint } from './paint';
import { usePalette } from './palette';
import { pinMenuItem } from './pins';
import { boxesOfCells, boxOfCell, cellAtPoint, layOut, neighbourCell, tileAtPoint } from './scene';
import type { Section } from './sections';
import { panned, revealing, type View, viewOf, wholeView, zoomed } from './viewport';

interface ThreadCanvasProps {
  label: string;
  layout: ThreadLayout;
  sections: Section[];
  colouring: Colouring;
  isLive(cell: number): boolean;
  /** The text readout of the thread under the pointer, or else of the focused one. */
  describe(cell: number): ReactNode;
  stale: boolean;
  /** Between the canvas and the readout. */
  children?: ReactNode;
}

const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
const KEY_ZOOM: Record<string, number> = { '+': 1.5, '=': 1.5, '-': 1 / 1.5 };
const WHEEL_ZOOM = 1.003;
/** A press that moves no further than this is a click. */
const CLICK_PIXELS = 4;

/** Threads as squares: the wheel zooms, a drag pans, and a click or the arrow keys move the focus. */
export function ThreadCanvas({
  label,
  layout,
  sections,
  colouring,
  isLive,
  describe,
  stale,
  children,
}: ThreadCanvasProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(canvas);
  const ratio = usePixelRatio();
  const palette = usePalette();
  const scene = useMemo(
    () => layOut(sections, layout.cells, size.width ? size : { width: 400, height: 300 }),
    [sections, layout.cells, size],
  );
  const picture = useMemo(() => makePicture(scene, colouring, palette), [scene, colouring, palette]);

  // The user's view outlasts a step, but not another layout.
  const shape = `${scene.width} ${scene.height}`;
  const [chosen, choose] = useState<{ shape: string; view?: View }>({ shape });
  const whole = useMemo(() => wholeView(scene, size, ratio), [scene, size, ratio]);
  const view = (chosen.shape === shape && chosen.view) || whole;
  const moveView = (move: (from: View) => View | undefined) =>
    choose((old) => ({ shape, view: move((old.shape === shape && old.view) || whole) }));

  const thread = useSteadyFocus();
  const focus = useMemo(() => (thread?.kind === 'gpu' ? cellOfThread(layout, thread) : undefined), [layout, thread]);
  const [pointer, setPointer] = useState<{ x: number; y: number }>();
  const toScene = ({ x, y }: { x: number; y: number }) =>
    [(x - view.x) / view.scale, (y - view.y) / view.scale] as const;
  const hover = pointer ? cellAtPoint(scene, ...toScene(pointer)) : -1;

  useCanvas(
    canvas,
    useCallback(
      (context: CanvasRenderingContext2D, area: Size) => {
        const lanes =
          focus === undefined ? [] : Array.from({ length: WARP_SIZE }, (_, lane) => focus - (focus % WARP_SIZE) + lane);
        const warp = scene.squares.length > WARP_SIZE ? boxesOfCells(scene, lanes, WARP_SIZE) : undefined;
        paint(context, area, picture, view, {
          focus: boxOfCell(scene, focus ?? -1),
          warp: warp ?? [],
          hover: boxOfCell(scene, hover),
        });
      },
      [picture, scene, view, focus, hover],
    ),
  );

  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new focus moves the view
  useEffect(() => {
    const box = boxOfCell(scene, focus ?? -1);
    if (box && view !== whole) moveView((from) => revealing(from, box, size));
  }, [focus]);

  useWheel(canvas, ({ offsetX, offsetY, deltaY }) =>
    moveView((from) => zoomed(from, WHEEL_ZOOM ** -deltaY, offsetX, offsetY, scene, size)),
  );

  /** Where the keys have got to, which may be ahead of the focus that the debugger has confirmed. */
  const cursor = useRef<number>(undefined);
  const goTo = async (cell: number | undefined) => {
    if (cell === undefined || cell < 0 || stale || !isLive(cell)) return;
    cursor.current = cell;
    await focusThread(threadOfCell(layout, cell));
    if (cursor.current === cell) cursor.current = undefined;
  };
  const zoomToTile = (x: number, y: number) => {
    const tile = tileAtPoint(scene, x, y);
    if (tile) moveView(() => viewOf({ ...tile, y: tile.y - 1, height: tile.height + 1 }, size, ratio));
  };
  const zoomToFocus = () => {
    const box = boxOfCell(scene, focus ?? -1);
    if (box) zoomToTile(box.x, box.y);
  };

  const press = useRef<{ x: number; y: number; dragged: boolean }>(undefined);
  const pointOf = ({ nativeEvent }: MouseEvent) => ({ x: nativeEvent.offsetX, y: nativeEvent.offsetY });
  const onPointerMove = (event: PointerEvent) => {
    const [point, from] = [pointOf(event), press.current];
    if (!from) return setPointer(point);
    if (!from.dragged && Math.hypot(point.x - from.x, point.y - from.y) < CLICK_PIXELS) return;
    press.current = { ...point, dragged: true };
    setPointer(undefined);
    moveView((old) => panned(old, point.x - from.x, point.y - from.y, scene, size));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.altKey) return;
    const [arrow, factor, from] = [ARROWS[event.key], KEY_ZOOM[event.key], cursor.current ?? focus];
    const box = boxOfCell(scene, from ?? -1);
    const [x, y] = box
      ? [view.x + (box.x + 0.5) * view.scale, view.y + (box.y + 0.5) * view.scale]
      : [size.width / 2, size.height / 2];
    if (arrow)
      void goTo(
        box ? neighbourCell(scene, from ?? 0, arrow, isLive) : scene.squares.find((cell) => cell >= 0 && isLive(cell)),
      );
    else if (factor) moveView((old) => zoomed(old, factor, x, y, scene, size));
    else if (event.key === '0') moveView(() => undefined);
    else if (event.key === 'Enter') zoomToFocus();
    else return;
    setPointer(undefined);
    event.preventDefault();
  };

  const absence = pointer && hover < 0 ? tileAtPoint(scene, ...toScene(pointer))?.tile.absence : undefined;
  const told = hover >= 0 ? hover : boxOfCell(scene, focus ?? -1) && focus;
  return (
    <div className="thread-canvas">
      <div className={`thread-stage ${stale ? 'stale' : ''}`}>
        {/* biome-ignore lint/a11y/noInteractiveElementToNoninteractiveRole: the role hands it the arrow keys */}
        <canvas
          ref={canvas}
          role="application"
          tabIndex={0}
          aria-label={`${label}. Arrow keys move the focus, plus and minus zoom, Enter zooms to the focused block and 0 shows all.`}
          style={{ cursor: hover >= 0 && isLive(hover) ? 'pointer' : undefined }}
          onPointerDown={(event) => {
            if (event.button !== 0) return;
            event.currentTarget.setPointerCapture(event.pointerId);
            press.current = { ...pointOf(event), dragged: false };
          }}
          onPointerMove={onPointerMove}
          onPointerUp={(event) => {
            if (press.current?.dragged === false) void goTo(cellAtPoint(scene, ...toScene(pointOf(event))));
            press.current = undefined;
          }}
          onPointerLeave={() => setPointer(undefined)}
          onDoubleClick={(event) => zoomToTile(...toScene(pointOf(event)))}
          onContextMenu={(event) => {
            const cell = pointer ? hover : (focus ?? -1);
            if (cell >= 0 && isLive(cell)) openContextMenu(event, [pinMenuItem(threadOfCell(layout, cell))]);
          }}
          onKeyDown={onKeyDown}
        />
        <div className="thread-zoom">
          {scene.tiles.length > 1 && (
            <IconButton
              icon="target"
              label="Zoom to the focused block (Enter)"
              disabled={focus === undefined}
              onClick={zoomToFocus}
            />
          )}
          {view !== whole && (
            <IconButton icon="screen-full" label="Show all (0)" onClick={() => moveView(() => undefined)} />
          )}
        </div>
      </div>
      {children}
      <output className={`thread-readout ${stale ? 'stale' : ''}`} aria-live={pointer ? 'off' : 'polite'}>
        {absence ?? (told === undefined ? 'Point at a thread to read it; click to focus it.' : describe(told))}
      </output>
    </div>
  );
}
