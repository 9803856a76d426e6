import { type RefObject, useEffect, useLayoutEffect, useState, useSyncExternalStore } from 'react';
import { useTheme } from '../core/theme';

export interface Size {
  width: number;
  height: number;
}

/** In CSS pixels. Zero until the element is laid out; a hidden element keeps its last size. */
export function useSize(element: RefObject<Element | null>): Size {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry?.contentRect.width) setSize({ width: entry.contentRect.width, height: entry.contentRect.height });
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return size;
}

/** A media query can only ask about one ratio, so each change needs a new one. */
function watchPixelRatio(changed: () => void): () => void {
  const watching = new AbortController();
  const watch = () =>
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener('change', onChange, {
      once: true,
      signal: watching.signal,
    });
  const onChange = () => {
    watch();
    changed();
  };
  watch();
  return () => watching.abort();
}

/** The screen's pixels to a CSS pixel. It changes, with no change of size, when the window moves to another screen. */
export const usePixelRatio = () => useSyncExternalStore(watchPixelRatio, () => devicePixelRatio);

/**
 * Keeps a canvas, sized by CSS, sharp on any screen, and paints it whenever `paint`, its size or the theme changes.
 * `paint` works in CSS pixels on a cleared canvas; wrap it in `useCallback`.
 */
export function useCanvas(
  canvas: RefObject<HTMLCanvasElement | null>,
  paint: (context: CanvasRenderingContext2D, size: Size) => void,
): Size {
  const size = useSize(canvas);
  const theme = useTheme();
  const ratio = usePixelRatio();
  // biome-ignore lint/correctness/useExhaustiveDependencies: `paint` reads the theme's tokens
  useLayoutEffect(() => {
    const context = canvas.current?.getContext('2d');
    if (!context || size.width === 0 || size.height === 0) return;
    const [width, height] = [Math.round(size.width * ratio), Math.round(size.height * ratio)];
    if (context.canvas.width !== width || context.canvas.height !== height)
      Object.assign(context.canvas, { width, height });
    context.reset();
    context.scale(ratio, ratio);
    paint(context, size);
  }, [canvas, paint, size, theme, ratio]);
  return size;
}
