import { type ReactNode, useCallback, useRef } from 'react';
import { DTYPE_BYTES } from '../../../common/dtypes';
import { type Layout, MAX_JOB_BYTES } from '../../../protocol/memory';
import { type Size, useCanvas } from '../../widgets/canvas';
import { IconButton } from '../../widgets/Icon';
import { paintBackground } from './paint';
import type { ViewProps } from './selection';
import { useViewport, type Viewport } from './viewport';

/** What is on view of a buffer that is too large to read whole. */
const WINDOW_BYTES = 2 ** 23;

/** A canvas's viewport over `count` elements of a layout, set out `wrap` to a row. */
export function useSurface(
  layout: Layout,
  plane: { count: number; wrap: number; stretch?: boolean },
  selection: Pick<ViewProps, 'selected' | 'onSelect'>,
) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = DTYPE_BYTES[layout.dtype];
  const most = plane.count * size > MAX_JOB_BYTES ? WINDOW_BYTES / size : Infinity;
  return { canvas, ...useViewport(canvas, { ...plane, most }, selection) };
}

interface SurfaceProps {
  surface: ReturnType<typeof useSurface>;
  label: string;
  stale: boolean;
  /** Keep it the same function until the picture changes. */
  paint(context: CanvasRenderingContext2D, view: Viewport, size: Size): void;
  /** Beside the zoom buttons. */
  children?: ReactNode;
}

export function Surface({ surface: { canvas, view, handlers, zoomBy }, label, stale, paint, children }: SurfaceProps) {
  const { x, y, scaleX, scaleY } = view;
  const paintAll = useCallback(
    (context: CanvasRenderingContext2D, size: Size) => {
      paintBackground(context, size);
      if (scaleX > 0) paint(context, { x, y, scaleX, scaleY }, size);
    },
    [paint, x, y, scaleX, scaleY],
  );
  useCanvas(canvas, paintAll);
  return (
    <>
      <div className={`tensor-canvas ${stale ? 'stale' : ''}`}>
        <canvas
          ref={canvas}
          tabIndex={0}
          aria-label={`${label}. Arrow keys select; plus, minus and 0 zoom; Enter zooms to the numbers.`}
          {...handlers}
        />
      </div>
      <div className="memory-line">
        {children}
        <span className="grow" />
        <IconButton icon="zoom-out" label="Zoom out" title="Zoom out (-)" onClick={() => zoomBy(-1)} />
        <IconButton icon="zoom-in" label="Zoom in" title="Zoom in (+, or the wheel)" onClick={() => zoomBy(1)} />
        <IconButton icon="screen-full" label="Fit" title="Fit (0)" onClick={() => zoomBy(-Infinity)} />
      </div>
    </>
  );
}
