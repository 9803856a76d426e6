import { type KeyboardEvent, useCallback, useRef, useState } from 'react';
import { isInteger } from '../../../common/dtypes';
import { type Sought, type TensorQuery, tensorHistogram } from '../../../protocol/memory';
import { useQuery } from '../../core/query';
import { token } from '../../core/theme';
import { type Size, useCanvas } from '../../widgets/canvas';
import { brief, fractionOf, type Range } from '../../widgets/colours';
import { QueryStatus } from '../../widgets/Status';
import { WholeNumbers } from '../../widgets/WholeNumbers';
import { paintBackground } from './paint';
import { clamp } from './selection';

const MAX_BINS = 64;
const AXIS_PX = 16;

interface HistogramProps {
  tensor: TensorQuery;
  range: Range;
  /** Of the selected element. */
  value: number | undefined;
  onFind(sought: Sought): void;
}

/** Whole numbers get bins of whole width, since others would hold unequal shares of them. */
function binning({ layout }: TensorQuery, { min, max }: Range) {
  if (!isInteger(layout.dtype)) return { low: min, high: max, bins: max > min ? MAX_BINS : 1 };
  const width = Math.ceil((max - min + 1) / MAX_BINS);
  const bins = Math.min(MAX_BINS, Math.ceil((max - min + 1) / width));
  return { low: min, high: min + bins * width, bins };
}

export function Histogram({ tensor, range, value, onFind }: HistogramProps) {
  const { low, high, bins } = binning(tensor, range);
  const query = useQuery(tensorHistogram, { ...tensor, comparison: undefined, low, high, bins });
  const counts = query.data;
  const [logarithmic, setLogarithmic] = useState(false);
  const current =
    value !== undefined && Number.isFinite(value)
      ? Math.min(bins - 1, Math.floor(fractionOf(value, { min: low, max: high }) * bins))
      : undefined;
  const edge = (bin: number) => low * (1 - bin / bins) + high * (bin / bins);
  const whole = isInteger(tensor.layout.dtype);
  const bounds = (bin: number) =>
    whole
      ? { low: Math.round(edge(bin)), high: Math.round(edge(bin + 1)) - 1 }
      : { low: edge(bin), high: edge(bin + 1) };

  const canvas = useRef<HTMLCanvasElement>(null);
  const paint = useCallback(
    (context: CanvasRenderingContext2D, size: Size) => {
      paintBackground(context, size);
      const scaled = (counts ?? []).map((count) => (logarithmic ? Math.log1p(count) : count));
      const [barPx, floor, tallest] = [size.width / bins, size.height - AXIS_PX, Math.max(...scaled)];
      for (const [bin, count] of scaled.entries()) {
        const height = count > 0 ? Math.max(2, (count / tallest) * (floor - AXIS_PX)) : 0;
        context.fillStyle = token('--selected');
        if (bin === current) context.fillRect(bin * barPx, 0, barPx - 1, floor);
        context.fillStyle = token(bin === current ? '--series-2' : '--series-1');
        context.fillRect(bin * barPx, floor - height, barPx - 1, height);
      }
      context.fillStyle = token('--muted');
      if (counts) context.fillText(`tallest: ${Math.max(...counts).toLocaleString('en')}`, 4, AXIS_PX / 2);
      context.fillText(brief(low), 4, floor + AXIS_PX / 2);
      Object.assign(context, { textAlign: 'right' }).fillText(brief(high), size.width - 4, floor + AXIS_PX / 2);
    },
    [counts, logarithmic, current, bins, low, high],
  );
  const { width } = useCanvas(canvas, paint);
  const onKeyDown = ({ key }: KeyboardEvent) => {
    const at = current ?? -1;
    const filled = (counts ?? []).flatMap((count, bin) => (count > 0 ? bin : []));
    const bin = {
      ArrowLeft: filled.findLast((one) => one < at),
      ArrowRight: filled.find((one) => one > at),
      Enter: current,
    }[key];
    if (bin !== undefined) onFind(bounds(bin));
  };
  const shown = current !== undefined && counts && { ...bounds(current), count: counts[current] ?? 0 };
  return (
    <>
      <div className={`tensor-canvas ${query.stale ? 'stale' : ''}`}>
        <canvas
          ref={canvas}
          tabIndex={0}
          aria-label="Histogram. Arrow keys choose a bin; Enter goes to its next element."
          onKeyDown={onKeyDown}
          onClick={({ nativeEvent }) =>
            onFind(bounds(clamp(Math.floor((nativeEvent.offsetX / width) * bins), 0, bins - 1)))
          }
        />
      </div>
      <div className="memory-line">
        <span className="muted ellipsis grow">
          {shown && (
            <WholeNumbers>{`${shown.count.toLocaleString('en')} from ${brief(shown.low)} to ${brief(shown.high)}`}</WholeNumbers>
          )}
        </span>
        <label className="row">
          <input type="checkbox" checked={logarithmic} onChange={({ target }) => setLogarithmic(target.checked)} />
          Log scale
        </label>
      </div>
      <QueryStatus query={query} label="Counting" fraction={query.progress} />
    </>
  );
}
