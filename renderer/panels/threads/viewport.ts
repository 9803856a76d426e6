import type { Size } from '../../widgets/canvas';
import { type Box, fitScale, MARGIN } from './scene';

/** Pixels for each cell, and where the scene's corner is on the canvas. */
export interface View {
  scale: number;
  x: number;
  y: number;
}

const MAX_SCALE = 72;

/** Centres a box. Whole pixels for each cell keep the rows even. */
export function viewOf(box: Box, canvas: Size, ratio: number): View {
  const exact = fitScale(box, canvas);
  const whole = Math.floor(exact * ratio) / ratio;
  const scale = whole > 0.88 * exact ? whole : exact;
  return {
    scale,
    x: Math.round(canvas.width / 2 - (box.x + box.width / 2) * scale),
    y: Math.round(canvas.height / 2 - (box.y + box.height / 2) * scale),
  };
}

export const wholeView = (scene: Size, canvas: Size, ratio: number) =>
  viewOf({ x: 0, y: 0, width: scene.width, height: scene.height }, canvas, ratio);

/** Keeps the scene from being dragged out of sight. */
export function panned(view: View, dx: number, dy: number, scene: Size, canvas: Size): View {
  const within = (at: number, length: number, room: number) =>
    Math.min(room / 2, Math.max(room / 2 - length * view.scale, at));
  return {
    ...view,
    x: within(view.x + dx, scene.width, canvas.width),
    y: within(view.y + dy, scene.height, canvas.height),
  };
}

/** About a point of the canvas. Undefined once the whole scene is on view. */
export function zoomed(view: View, factor: number, x: number, y: number, scene: Size, canvas: Size): View | undefined {
  const scale = Math.min(MAX_SCALE, view.scale * factor);
  if (scale <= wholeView(scene, canvas, devicePixelRatio).scale) return undefined;
  const ratio = scale / view.scale;
  return panned({ scale, x: x - (x - view.x) * ratio, y: y - (y - view.y) * ratio }, 0, 0, scene, canvas);
}

/** The least move that brings a box on view. */
export function revealing(view: View, box: Box, canvas: Size): View {
  const shift = (start: number, length: number, room: number) =>
    Math.max(MARGIN - start, Math.min(0, room - MARGIN - start - length));
  const dx = shift(view.x + box.x * view.scale, box.width * view.scale, canvas.width);
  const dy = shift(view.y + box.y * view.scale, box.height * view.scale, canvas.height);
  return dx === 0 && dy === 0 ? view : { ...view, x: view.x + dx, y: view.y + dy };
}
