import { type RefObject, useEffect, useLayoutEffect, useState } from 'react';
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

/**
 * Keeps a canvas, sized by CSS, sharp on dense screens, and paints it whenever `paint`, its size or the theme changes.
 * `paint` works in CSS pixels on a cleared canvas; wrap it in `useCallback`.
 */
export function useCanvas(
  canvas: RefObject<HTMLCanvasElement | null>,
  paint: (context: CanvasRenderingContext2D, size: Size) => void,
): Size {
  const size = useSize(canvas);
  const theme = useTheme();
  // biome-ignore lint/correctness/useExhaustiveDependencies: `paint` reads the theme's tokens
  useLayoutEffect(() => {
    const context = canvas.current?.getContext('2d');
    if (!context || size.width === 0 || size.height === 0) return;
    const [width, height] = [Math.round(size.width * devicePixelRatio), Math.round(size.height * devicePixelRatio)];
    if (context.canvas.width !== width || context.canvas.height !== height)
      Object.assign(context.canvas, { width, height });
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    paint(context, size);
  }, [canvas, paint, size, theme]);
  return size;
}
