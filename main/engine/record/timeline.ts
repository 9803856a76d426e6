import { shortKernelName } from '../../../common/trace-text';
import type { GpuTotal, Mark, MemoryUse, Span, Track } from '../../../protocol/trace';
import { showsLeaks } from './arguments';
import { Column, firstWhere } from './column';
import { explain } from './explain';
import { perRevision } from './per-revision';
import { launchName, symbolOf } from './sites';
import { type Activity, PENDING, type Trace } from './trace';
import { realFailures, verdictOf } from './verdicts';

const MAX_TRACKS = 48;
const MAX_FAILURE_MARKS = 100;
/** Spans narrower than this are merged with their neighbours. */
const NARROW_PIXELS = 3;
/** How many earlier items are searched for one that reaches into the view. On a stream, kernels may overlap. */
const LOOK_BACK = 64;

/** Calls, or activities, in the order of their starts. */
interface Lane {
  name: string;
  clock: Track['clock'];
  items: Column;
}

export const activityName = (trace: Trace, { name, kernel }: Activity) => (kernel ? symbolOf(trace, name).name : name);

const lanesOf = perRevision((trace): Lane[] => {
  const [threads, streams, gpu] = [new Map<number, Lane>(), new Map<number, Lane>(), new Map<number, Lane>()];
  const add = (lanes: Map<number, Lane>, key: number, item: number, name: (key: number) => string) => {
    let lane = lanes.get(key);
    if (!lane) {
      lane = { name: name(key), clock: lanes === gpu ? 'gpu' : 'host', items: new Column() };
      lanes.set(key, lane);
    }
    lane.items.push(item);
  };
  const threadName = (thread: number) => (thread === 0 ? 'Events' : `Thread ${thread}`);
  const streamName = (stream: number) => `Queued on ${trace.streams[stream]}`;
  const gpuName = (key: number) => `GPU ${Math.floor(key / 2 ** 32)} stream ${key % 2 ** 32}`;
  const { activities } = trace;
  // Where the GPU's own times are known, the moments at which work was queued would only mislead.
  const showsQueueing = activities.length === 0 && trace.notes.origin !== 'events';
  for (let call = 0; call < trace.calls; call++) {
    add(threads, trace.thread.at(call), call, threadName);
    if (showsQueueing && trace.stream.at(call) !== 0) add(streams, trace.stream.at(call), call, streamName);
  }
  activities.sort((a, b) => a.startNs - b.startNs);
  for (const [at, { device, stream }] of activities.entries()) add(gpu, device * 2 ** 32 + stream, at, gpuName);
  return [...threads.values(), ...streams.values(), ...gpu.values()];
});

const KINDS: Record<string, Span['kind']> = {
  launch: 'launch',
  copy: 'copy',
  wait: 'wait',
  alloc: 'memory',
  free: 'memory',
};

function labelOf(trace: Trace, lane: Lane, item: number): Pick<Span, 'name' | 'kind' | 'call'> {
  const activity = lane.clock === 'gpu' ? trace.activities[item] : undefined;
  if (activity) {
    const call = trace.callOfCorrelation.get(activity.correlation);
    return { name: shortKernelName(activityName(trace, activity)), kind: activity.kernel ? 'launch' : 'copy', call };
  }
  const isLaunch = trace.launchKernel.at(item) !== 0;
  const { name, role } = trace.functionOf(item);
  const failed = ['failed', 'consequence'].includes(verdictOf(trace, item));
  const kind = failed ? 'failed' : isLaunch ? 'launch' : (KINDS[role] ?? 'other');
  return { name: isLaunch ? shortKernelName(launchName(trace, item)) : name, kind, call: item };
}

/** Takes time in proportion to the pixels, not to the calls. */
function spansOf(trace: Trace, lane: Lane, fromNs: number, toNs: number, pixels: number): Span[] {
  const { items, clock } = lane;
  const callEnd = (call: number) => (trace.result.at(call) === PENDING ? trace.endNs : trace.end.at(call));
  const startOf = (at: number) =>
    clock === 'gpu' ? (trace.activities[items.at(at)]?.startNs ?? 0) : trace.start.at(items.at(at));
  const endOf = (at: number) =>
    clock === 'gpu' ? (trace.activities[items.at(at)]?.endNs ?? 0) : callEnd(items.at(at));
  const firstFrom = (ns: number) => firstWhere(items.length, (at) => startOf(at) >= ns);
  const narrowNs = ((toNs - fromNs) / pixels) * NARROW_PIXELS;
  const spans: Span[] = [];
  for (let at = Math.max(0, firstFrom(fromNs) - LOOK_BACK); at < items.length && startOf(at) <= toNs; ) {
    const startNs = startOf(at);
    const isWide = (other: number) => endOf(other) - startOf(other) >= narrowNs;
    let next = isWide(at) || startNs < fromNs ? at + 1 : Math.max(at + 1, firstFrom(startNs + narrowNs));
    if (next > at + 1 && isWide(next - 1)) next--;
    const endNs = Math.max(endOf(at), endOf(next - 1));
    if (endNs >= fromNs) spans.push({ startNs, endNs, count: next - at, ...labelOf(trace, lane, items.at(at)) });
    at = spans.length < 2 * pixels ? next : items.length;
  }
  return spans;
}

/** A trace that is cut off has no time for the later ones. */
const stopsWithin = ({ notes, calls }: Trace) => notes.stops.filter(({ after }) => after <= calls);

export const marksOf = perRevision((trace): Mark[] => [
  ...stopsWithin(trace).map(({ after, label, finding }): Mark => {
    const call = after > 0 ? after - 1 : undefined;
    return { atNs: call === undefined ? 0 : trace.end.at(call), label, kind: finding ? 'finding' : 'stop', call };
  }),
  ...realFailures(trace, MAX_FAILURE_MARKS).map((call): Mark => {
    const label = `${trace.functionOf(call).name}: ${explain(trace, call).explanation}`;
    return { atNs: trace.start.at(call), label, kind: 'finding', call };
  }),
]);

export function timelineOf(trace: Trace, startNs: number, endNs: number, pixels: number) {
  const lanes = lanesOf(trace);
  const busiest = new Set(lanes.toSorted((a, b) => b.items.length - a.items.length).slice(0, MAX_TRACKS));
  const tracks = lanes
    .filter((lane) => busiest.has(lane))
    .map(
      (lane): Track => ({ name: lane.name, clock: lane.clock, spans: spansOf(trace, lane, startNs, endNs, pixels) }),
    );
  return { tracks, hiddenTracks: lanes.length - tracks.length, marks: marksOf(trace) };
}

export const totalsOf = perRevision((trace): GpuTotal[] => {
  const totals = new Map<string, GpuTotal>();
  for (const activity of trace.activities) {
    const ns = activity.endNs - activity.startNs;
    const total = totals.get(activity.name) ?? {
      name: activityName(trace, activity),
      count: 0,
      totalNs: 0,
      minNs: ns,
      maxNs: ns,
    };
    totals.set(activity.name, total);
    total.count++;
    total.totalNs += ns;
    total.minNs = Math.min(total.minNs, ns);
    total.maxNs = Math.max(total.maxNs, ns);
  }
  return [...totals.values()].sort((a, b) => b.totalNs - a.totalNs);
});

export function memoryUse(trace: Trace, buckets: number): MemoryUse {
  const { liveBytes, peakBytes, live, history } = trace.allocations;
  let [change, level] = [0, 0];
  const highest = Array.from({ length: buckets }, (_, bucket) => {
    let most = level;
    for (; change < history.atNs.length && history.atNs.at(change) * buckets <= trace.endNs * (bucket + 1); change++) {
      level = history.bytes.at(change);
      most = Math.max(most, level);
    }
    return most;
  });
  const devices = [...trace.deviceMemory].map(([device, memory]) => ({ device, ...memory }));
  return { liveBytes, liveCount: live.size, peakBytes, leaked: showsLeaks(trace), devices, history: highest };
}
