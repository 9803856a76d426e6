import { type KeyboardEvent, type PointerEvent, type RefObject, useCallback, useEffect, useRef, useState } from 'react';
import { formatCount } from '../../../common/counts';
import { formatDuration } from '../../../common/trace-text';
import type { Mark, Span } from '../../../protocol/trace';
import { useSize } from '../canvas';
import { GUTTER, nsPerPixel, type TimeRange } from './paint';

const SHORTEST_NS = 200;
const DRAG_PIXELS = 3;
const MAX_PIXELS = 8192;

export function padded(startNs: number, endNs: number, fraction = 0.02): TimeRange {
  const margin = Math.max(SHORTEST_NS, (endNs - startNs) * fraction);
  return { startNs: startNs - margin, endNs: endNs + margin };
}

export function describeItem(item: Span | Mark): string {
  if ('atNs' in item) return `${item.label}, at ${formatDuration(item.atNs)}`;
  const what = item.count > 1 ? `${item.name} and ${formatCount(item.count - 1)} more` : item.name;
  return `${what}: ${formatDuration(item.endNs - item.startNs)}, at ${formatDuration(item.startNs)}`;
}

interface Handlers {
  /** In the canvas's pixels. */
  onPoint(point: { x: number; y: number } | undefined): void;
  onClick(point: { x: number; y: number }): void;
  /** Besides those that zoom and pan. */
  keys: Record<string, () => void>;
}

/** The part of `whole` that a timeline shows, moved by wheel, drag and keys. Without a choice it follows `whole`. */
export function useTimeRange(canvas: RefObject<HTMLCanvasElement | null>, whole: TimeRange, first?: TimeRange) {
  const drag = useRef<{ x: number; from: TimeRange; moved: boolean }>(undefined);
  const { width } = useSize(canvas);
  const [chosen, setRange] = useState(first);
  const range = chosen ?? whole;

  /** Zooms around a point, given as a fraction of the width, and then pans by a fraction of the width. */
  const move = useCallback(
    (factor: number, around: number, pan = 0) =>
      setRange((current = whole) => {
        const before = current.endNs - current.startNs;
        const length = Math.max(SHORTEST_NS, Math.min(before * factor, whole.endNs - whole.startNs));
        const wanted = current.startNs + (before - length) * around + length * pan;
        const startNs = Math.max(whole.startNs, Math.min(wanted, whole.endNs - length));
        return { startNs, endNs: startNs + length };
      }),
    [whole],
  );
  // React's own wheel listeners are passive, and could not keep the list of tracks from scrolling.
  useEffect(() => {
    const element = canvas.current;
    const onWheel = (event: WheelEvent) => {
      if (event.offsetX < GUTTER) return;
      event.preventDefault();
      const [sideways, pixels] = [event.shiftKey ? event.deltaY + event.deltaX : event.deltaX, width - GUTTER];
      move(event.shiftKey ? 1 : Math.exp(event.deltaY / 300), (event.offsetX - GUTTER) / pixels, sideways / pixels);
    };
    element?.addEventListener('wheel', onWheel, { passive: false });
    return () => element?.removeEventListener('wheel', onWheel);
  }, [canvas, move, width]);

  const pointOf = ({ nativeEvent }: PointerEvent) => ({ x: nativeEvent.offsetX, y: nativeEvent.offsetY });
  const canvasProps = ({ onPoint, onClick, keys }: Handlers) => ({
    ref: canvas,
    tabIndex: 0,
    onKeyDown(event: KeyboardEvent) {
      const [zoomIn, zoomOut] = [() => move(0.6, 0.5), () => move(1 / 0.6, 0.5)];
      const actions: Handlers['keys'] = {
        ...{ w: zoomIn, '+': zoomIn, '=': zoomIn, s: zoomOut, '-': zoomOut, 0: () => setRange(undefined) },
        ...{ a: () => move(1, 0, -0.2), d: () => move(1, 0, 0.2) },
        ...keys,
      };
      const action = actions[event.key];
      if (!action || event.ctrlKey || event.altKey) return;
      event.preventDefault();
      action();
    },
    onPointerDown(event: PointerEvent) {
      event.currentTarget.setPointerCapture(event.pointerId);
      drag.current = { x: event.clientX, from: range, moved: false };
    },
    onPointerMove(event: PointerEvent) {
      const held = drag.current;
      if (held && Math.abs(event.clientX - held.x) > DRAG_PIXELS) held.moved = true;
      if (!held?.moved) return onPoint(pointOf(event));
      const shift = (held.x - event.clientX) * nsPerPixel(held.from, width);
      setRange({ startNs: held.from.startNs + shift, endNs: held.from.endNs + shift });
      move(1, 0);
    },
    onPointerUp(event: PointerEvent) {
      if (drag.current && !drag.current.moved) onClick(pointOf(event));
      drag.current = undefined;
    },
    onPointerLeave: () => onPoint(undefined),
  });
  /** What to ask the engine for, once the canvas has a size. */
  const asked = width > GUTTER ? { ...range, pixels: Math.min(MAX_PIXELS, Math.round(width - GUTTER)) } : undefined;
  return { range, setRange, move, width, asked, canvasProps };
}
