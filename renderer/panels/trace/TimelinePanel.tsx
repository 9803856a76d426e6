import { type KeyboardEvent, type PointerEvent, useCallback, useEffect, useMemo, useRef, useState } from 'react';
import { formatCount, plural } from '../../../common/counts';
import { formatDuration } from '../../../common/trace-text';
import {
  type Mark,
  type Span,
  type TraceSummary,
  traceCall,
  traceTimeline,
  traceTotals,
} from '../../../protocol/trace';
import { useQuery } from '../../core/query';
import { runCommand } from '../../core/run-command';
import { useSession } from '../../core/session';
import { type Size, useCanvas, useSize } from '../../widgets/canvas';
import { IconButton } from '../../widgets/Icon';
import { List } from '../../widgets/List';
import { Empty } from '../../widgets/Status';
import { WholeNumbers } from '../../widgets/WholeNumbers';
import { CallDetail } from './CallDetail';
import { GUTTER, itemAt, nsPerPixel, paintTimeline, RULER, type Scene, type TimeRange, TRACK } from './paint-timeline';
import { KernelName, TraceWarnings } from './parts';
import { pickCall, revealCall, useLastAnswer, usePicked, useTrace } from './state';

const SHORTEST_NS = 200;
const DRAG_PIXELS = 3;

const CLOCKS = {
  debugged: 'Host times under the debugger, not GPU durations',
  events: 'When cuda-gdb told of each event, not GPU durations',
  plain: 'Host times, not GPU durations',
  timed: 'GPU tracks are true durations from CUPTI; threads are host times',
};

function padded(startNs: number, endNs: number, fraction = 0.02): TimeRange {
  const margin = Math.max(SHORTEST_NS, (endNs - startNs) * fraction);
  return { startNs: startNs - margin, endNs: endNs + margin };
}

function describe(item: Span | Mark): string {
  if ('atNs' in item) return `${item.label}, at ${formatDuration(item.atNs)}`;
  const what = item.count > 1 ? `${item.name} and ${formatCount(item.count - 1)} more` : item.name;
  return `${what}: ${formatDuration(item.endNs - item.startNs)}, at ${formatDuration(item.startNs)}`;
}

function Totals({ trace }: { trace: TraceSummary }) {
  const totals = useQuery(traceTotals, { trace: trace.id }).data ?? [];
  const allNs = totals.reduce((sum, { totalNs }) => sum + totalNs, 0);
  if (totals.length === 0) return null;
  return (
    <div className="trace-detail trace-totals">
      <div className="list-head">
        <span className="grow">Kernel or copy</span>
        <span className="trace-size">Count</span>
        <span className="trace-time">Mean</span>
        <span className="trace-time">GPU time</span>
        <span className="trace-number">Share</span>
      </div>
      <List label="GPU time by kernel" items={totals}>
        {({ name, count, totalNs, minNs, maxNs }) => (
          <>
            <KernelName name={name} className="grow" />
            <span className="trace-size">{formatCount(count)}</span>
            <span className="trace-time" title={`From ${formatDuration(minNs)} to ${formatDuration(maxNs)}`}>
              {formatDuration(totalNs / count)}
            </span>
            <span className="trace-time">{formatDuration(totalNs)}</span>
            <span className="trace-number muted">{Math.round((100 * totalNs) / Math.max(1, allNs))}%</span>
          </>
        )}
      </List>
    </div>
  );
}

function Timeline({ trace }: { trace: TraceSummary }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const drag = useRef<{ x: number; from: TimeRange; moved: boolean }>(undefined);
  const { width } = useSize(canvas);
  const { id, revision, durationNs, work } = trace;
  const whole = useMemo(() => padded(0, durationNs), [durationNs]);
  const launches = work && padded(work.startNs, work.endNs);
  // Without a choice the view follows the whole run. Starting the driver often takes most of a timed one.
  const [chosen, setRange] = useState(trace.origin === 'timed' ? launches : undefined);
  const range = chosen ?? whole;
  const [pointed, setPointed] = useState<Span | Mark>();
  const picked = usePicked();
  const launched = useSession()?.target.kind === 'launch';

  const asked =
    width > GUTTER ? { trace: id, ...range, pixels: Math.min(8192, Math.round(width - GUTTER)) } : undefined;
  const data = useLastAnswer(String(id), useQuery(traceTimeline, asked, { revision }).data);
  const scene = useMemo<Scene>(
    () => ({ range, tracks: data?.tracks ?? [], marks: data?.marks ?? [], picked: picked?.call }),
    [range, data, picked],
  );
  useCanvas(
    canvas,
    useCallback((context: CanvasRenderingContext2D, size: Size) => paintTimeline(context, size, scene), [scene]),
  );

  const elsewhere = useQuery(
    traceCall,
    picked && picked.by !== 'timeline' ? { trace: id, call: picked.call } : undefined,
  ).data;
  useEffect(() => {
    if (elsewhere) setRange(padded(elsewhere.startNs, elsewhere.startNs + Math.max(elsewhere.hostNs ?? 0, 2000), 6));
  }, [elsewhere]);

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
  }, [move, width]);

  const itemUnder = ({ nativeEvent }: { nativeEvent: MouseEvent }) =>
    itemAt(scene, width, nativeEvent.offsetX, nativeEvent.offsetY);
  const onPointerMove = (event: PointerEvent) => {
    const held = drag.current;
    if (held && Math.abs(event.clientX - held.x) > DRAG_PIXELS) held.moved = true;
    if (!held?.moved) return setPointed(itemUnder(event));
    const shift = (held.x - event.clientX) * nsPerPixel(held.from, width);
    setRange({ startNs: held.from.startNs + shift, endNs: held.from.endNs + shift });
    move(1, 0);
  };
  const step = (by: number) => pickCall(Math.max(0, Math.min(trace.calls - 1, (picked?.call ?? -1) + by)));
  const onKeyDown = (event: KeyboardEvent) => {
    const keys: [string[], () => void][] = [
      [['w', '+', '='], () => move(0.6, 0.5)],
      [['s', '-'], () => move(1 / 0.6, 0.5)],
      [['a'], () => move(1, 0, -0.2)],
      [['d'], () => move(1, 0, 0.2)],
      [['0'], () => setRange(undefined)],
      [['ArrowLeft'], () => step(-1)],
      [['ArrowRight'], () => step(1)],
      [['Enter'], () => picked && revealCall(picked.call, 'calls')],
    ];
    const action = keys.find(([names]) => names.includes(event.key))?.[1];
    if (!action || event.ctrlKey || event.altKey) return;
    event.preventDefault();
    action();
  };

  const hidden = data?.hiddenTracks ? `; ${plural(data.hiddenTracks, 'quieter track')} left out` : '';
  return (
    <>
      <div className="panel-bar">
        <IconButton icon="zoom-in" label="Zoom in (W)" onClick={() => move(0.4, 0.5)} />
        <IconButton icon="zoom-out" label="Zoom out (S)" onClick={() => move(2.5, 0.5)} />
        <IconButton icon="screen-full" label="Whole run (0)" onClick={() => setRange(undefined)} />
        <IconButton
          icon="rocket"
          label="Zoom to the launches"
          disabled={!launches}
          onClick={() => setRange(launches)}
        />
        <span className={`grow ellipsis ${pointed ? '' : 'muted'}`} data-readout>
          <WholeNumbers>
            {pointed
              ? describe(pointed)
              : `${formatDuration(range.endNs - range.startNs)} on view. ${CLOCKS[trace.origin]}${hidden}.`}
          </WholeNumbers>
        </span>
        {launched && (
          <button
            type="button"
            title="Run again without the debugger, for true GPU times"
            onClick={() => runCommand('trace.timeRun')}
          >
            Time this run
          </button>
        )}
      </div>
      <TraceWarnings trace={trace} />
      <div className="trace-split">
        <div className="trace-timeline">
          {trace.calls === 0 && <Empty>Shows the program’s driver calls over time, once it makes some.</Empty>}
          <canvas
            ref={canvas}
            tabIndex={0}
            aria-label="Timeline. W and S zoom, A and D pan, the arrows pick a call, and Enter shows it in the table."
            style={{ height: trace.calls === 0 ? 0 : RULER + scene.tracks.length * TRACK + 1 }}
            onKeyDown={onKeyDown}
            onPointerDown={(event) => {
              event.currentTarget.setPointerCapture(event.pointerId);
              drag.current = { x: event.clientX, from: range, moved: false };
            }}
            onPointerMove={onPointerMove}
            onPointerUp={(event) => {
              if (!drag.current?.moved) pickCall(itemUnder(event)?.call, 'timeline');
              drag.current = undefined;
            }}
            onPointerLeave={() => setPointed(undefined)}
          />
        </div>
        {picked ? (
          <CallDetail trace={trace} call={picked.call} from="timeline" />
        ) : (
          trace.origin === 'timed' && <Totals trace={trace} />
        )}
      </div>
    </>
  );
}

export default function TimelinePanel() {
  const trace = useTrace();
  return trace ? (
    <Timeline key={trace.id} trace={trace} />
  ) : (
    <Empty>Shows a live program’s calls and launches over time.</Empty>
  );
}
