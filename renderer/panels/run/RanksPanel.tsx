import { useCallback, useEffect, useMemo, useRef, useState } from 'react';
import { formatDuration } from '../../../common/trace-text';
import {
  type OpenRun,
  type RunProcess,
  type RunTracks,
  runTimeline,
  savedRun,
  shownProcess,
} from '../../../protocol/saved-run';
import type { Mark } from '../../../protocol/trace';
import { useTopic } from '../../core/bridge';
import { useQuery } from '../../core/query';
import { goToProcess } from '../../core/run';
import { type Size, useCanvas, useSize } from '../../widgets/canvas';
import { IconButton } from '../../widgets/Icon';
import { STATE_LOOKS } from '../../widgets/ProcessState';
import { Empty, QueryStatus } from '../../widgets/Status';
import { GUTTER, itemAt, paintTimeline, RULER, type Scene, TRACK, trackAt } from '../../widgets/timeline/paint';
import { describeItem, padded, useTimeRange } from '../../widgets/timeline/time-range';
import { ZoomButtons } from '../../widgets/timeline/ZoomButtons';
import { WholeNumbers } from '../../widgets/WholeNumbers';
import { describeProcess } from './Strip';
import './run.css';

const MAX_ROWS = 200;
const AROUND_FAILURE_NS = 5e7;

function marksOf({ state, failedNs, endedNs }: RunProcess): Mark[] {
  const ended: Mark[] = endedNs === undefined ? [] : [{ atNs: endedNs, label: 'Ended', kind: 'stop' }];
  if (failedNs === undefined) return ended;
  const followed = state === 'followed';
  return [...ended, { atNs: failedNs, label: followed ? 'Followed' : 'Failed', kind: followed ? 'stop' : 'finding' }];
}

/** Only the tracks on view are drawn, and only their logs are read. */
function Timeline({ run }: { run: OpenRun }) {
  const { id, processes, durationNs } = run;
  const canvas = useRef<HTMLCanvasElement>(null);
  const scroller = useRef<HTMLDivElement>(null);
  const time = useTimeRange(
    canvas,
    useMemo(() => padded(0, durationNs), [durationNs]),
  );
  const { range, width } = time;
  const { height } = useSize(scroller);
  const rows = Math.max(1, Math.min(MAX_ROWS, Math.floor((height - RULER) / TRACK)));
  const [from, setFrom] = useState(0);
  const first = run.findings.find(({ note }) => !note)?.position;
  const firstNs = processes[first ?? -1]?.failedNs;
  const shown = useTopic(shownProcess, (chosen) => chosen?.position);
  const [cursor, setCursor] = useState(shown ?? first ?? 0);
  const [pointed, setPointed] = useState<string>();

  useEffect(() => setCursor((before) => shown ?? before), [shown]);
  useEffect(() => {
    const element = scroller.current;
    if (!element || height === 0) return;
    const top = Math.round(element.scrollTop / TRACK);
    const isNear = top - 1 <= cursor && cursor <= top + rows;
    const wanted = isNear ? Math.max(cursor - rows + 1, Math.min(top, cursor)) : cursor - Math.floor(rows / 2);
    element.scrollTop = wanted * TRACK;
  }, [cursor, rows, height]);

  // A track keeps its last spans while the next are on their way, so that zooming does not flicker.
  const [known, setKnown] = useState<RunTracks>({});
  const asked = height > 0 ? time.asked && { run: id, from, count: rows + 1, ...time.asked } : undefined;
  const query = useQuery(runTimeline, asked, { onProgress: (some) => setKnown((old) => ({ ...old, ...some })) });
  useEffect(() => query.data && setKnown(query.data), [query.data]);

  const scene = useMemo<Scene>(
    () => ({
      range,
      picked: undefined,
      marks: firstNs === undefined ? [] : [{ atNs: firstNs, label: 'The first failure', kind: 'finding' }],
      tracks: processes.slice(from, from + rows + 1).map((process, row) => {
        const calls = known[from + row] ?? [];
        return {
          name: process.name,
          clock: 'host',
          sign: STATE_LOOKS[process.state],
          current: from + row === cursor,
          marks: marksOf(process),
          ...(typeof calls === 'string' ? { spans: [], note: calls } : { spans: calls }),
        };
      }),
    }),
    [range, firstNs, processes, from, rows, known, cursor],
  );
  useCanvas(
    canvas,
    useCallback((context: CanvasRenderingContext2D, size: Size) => paintTimeline(context, size, scene), [scene]),
  );

  const processAt = (y: number) => (y >= RULER && processes[from + trackAt(y)] ? from + trackAt(y) : undefined);
  const step = (by: number) => () => {
    const next = Math.max(0, Math.min(processes.length - 1, cursor + by));
    setCursor(next);
    setPointed(processes[next] && describeProcess(processes[next]));
  };
  const handlers = time.canvasProps({
    onPoint(point) {
      const [process, item] = point ? [processes[processAt(point.y) ?? -1], itemAt(scene, width, point)] : [];
      setPointed(
        item ? `${process ? `${process.name}: ` : ''}${describeItem(item)}` : process && describeProcess(process),
      );
    },
    onClick(point) {
      const [process, call] = [processAt(point.y), itemAt(scene, width, point)?.call];
      if (process !== undefined && (call !== undefined || point.x < GUTTER))
        void goToProcess(process, call === undefined ? undefined : { call, table: 'calls' });
    },
    keys: {
      ArrowUp: step(-1),
      ArrowDown: step(1),
      PageUp: step(-rows),
      PageDown: step(rows),
      Enter: () => void goToProcess(cursor),
    },
  });
  const showFirst = () => {
    if (first === undefined || firstNs === undefined) return;
    time.setRange(padded(firstNs - AROUND_FAILURE_NS, firstNs + AROUND_FAILURE_NS));
    time.move(1, 0);
    setCursor(first);
  };
  const clocks =
    new Set(processes.flatMap(({ host }) => host ?? [])).size > 1 ? ', each by its own machine’s clock' : '';
  return (
    <>
      <div className="panel-bar">
        <ZoomButtons of={time} />
        <IconButton
          icon="error"
          label="Zoom to the first failure"
          disabled={firstNs === undefined}
          onClick={showFirst}
        />
        <span className={`grow ellipsis ${pointed ? '' : 'muted'}`} data-readout aria-live="polite">
          <WholeNumbers>
            {pointed ?? `${formatDuration(range.endNs - range.startNs)} on view. Driver calls in host time${clocks}.`}
          </WholeNumbers>
        </span>
      </div>
      <div
        ref={scroller}
        className="run-timeline"
        onScroll={(event) => setFrom(Math.round(event.currentTarget.scrollTop / TRACK))}
      >
        <div style={{ height: height + Math.max(0, processes.length - rows) * TRACK }}>
          <canvas
            {...handlers}
            aria-label="Timeline of ranks. W and S zoom, A and D pan, the arrows pick a rank, and Enter opens it."
            style={{ height: Math.min(height, RULER + processes.length * TRACK + 1) }}
          />
        </div>
      </div>
      <QueryStatus query={query} label="Reading the logs" />
    </>
  );
}

export default function RanksPanel() {
  const run = useTopic(savedRun);
  return run ? <Timeline key={run.id} run={run} /> : <Empty>Shows the ranks of a saved run side by side.</Empty>;
}
