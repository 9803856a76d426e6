import type { Span } from '../../../protocol/trace';
import { firstWhere } from './column';

/** Spans narrower than this are merged with their neighbours. */
const NARROW_PIXELS = 3;
/** How many earlier items are searched for one that reaches into the view. On a stream, kernels may overlap. */
const LOOK_BACK = 64;

export type SpanLabel = Pick<Span, 'name' | 'kind' | 'call'>;

/** The items of one track, in the order of their starts. */
export interface TimedItems {
  length: number;
  startOf(at: number): number;
  endOf(at: number): number;
  labelOf(at: number): SpanLabel;
}

/** Takes time in proportion to the pixels, not to the items. */
export function spansOf(
  { length, startOf, endOf, labelOf }: TimedItems,
  fromNs: number,
  toNs: number,
  pixels: number,
): Span[] {
  const firstFrom = (ns: number) => firstWhere(length, (at) => startOf(at) >= ns);
  const narrowNs = ((toNs - fromNs) / pixels) * NARROW_PIXELS;
  const spans: Span[] = [];
  for (let at = Math.max(0, firstFrom(fromNs) - LOOK_BACK); at < length && startOf(at) <= toNs; ) {
    const startNs = startOf(at);
    const isWide = (other: number) => endOf(other) - startOf(other) >= narrowNs;
    let next = isWide(at) || startNs < fromNs ? at + 1 : Math.max(at + 1, firstFrom(startNs + narrowNs));
    if (next > at + 1 && isWide(next - 1)) next--;
    const endNs = Math.max(endOf(at), endOf(next - 1));
    if (endNs >= fromNs) spans.push({ startNs, endNs, count: next - at, ...labelOf(at) });
    at = spans.length < 2 * pixels ? next : length;
  }
  return spans;
}
