import { formatDim3 } from '../../../common/coordinates';
import { formatLocation } from '../../../common/paths';
import { formatArguments } from '../../../common/trace-text';
import { describeCall } from './describe';
import { activityName, marksOf } from './timeline';
import type { Trace } from './trace';

const HOST = 1;
const FIRST_GPU = 2;
const EVENTS_IN_A_PIECE = 500;

const micro = (ns: number) => ns / 1000;
const named = (what: 'process' | 'thread', pid: number, tid: number, name: string) => ({
  ph: 'M',
  name: `${what}_name`,
  pid,
  tid,
  args: { name },
});

function* eventsOf(trace: Trace): Generator<object> {
  const debugged = trace.notes.origin === 'debugged' || trace.notes.origin === 'events';
  yield named('process', HOST, 0, `${trace.notes.title} (host times${debugged ? ', under the debugger' : ''})`);
  for (let id = 0; id < trace.calls; id++) {
    const call = describeCall(trace, id);
    const { launch, location } = call;
    yield {
      ph: 'X',
      name: launch ? `${call.name} ${launch.kernel}` : call.name,
      cat: call.verdict,
      pid: HOST,
      tid: call.thread ?? 0,
      ts: micro(call.startNs),
      dur: micro(call.hostNs ?? 0),
      args: {
        arguments: formatArguments(call),
        result: call.resultName,
        explanation: call.explanation,
        location: location ? formatLocation(location) : call.module,
        launch: launch?.number,
        grid: launch?.grid && formatDim3(launch.grid),
        block: launch?.block && formatDim3(launch.block),
        stream: launch?.stream,
      },
    };
  }
  const streams = new Set<string>();
  for (const [id, activity] of trace.activities.entries()) {
    const { device, stream, startNs, endNs } = activity;
    const place = { pid: FIRST_GPU + device, tid: stream, ts: micro(startNs) };
    if (!streams.has(`${device} ${stream}`)) {
      streams.add(`${device} ${stream}`);
      yield named('process', place.pid, 0, `GPU ${device}`);
      yield named('thread', place.pid, stream, `Stream ${stream}`);
    }
    const cat = activity.kernel ? 'kernel' : 'copy';
    yield { ph: 'X', name: activityName(trace, activity), cat, ...place, dur: micro(endNs - startNs) };
    const call = trace.callOfCorrelation.get(activity.correlation);
    if (call === undefined) continue;
    const arrow = { name: 'launch', cat: 'flow', id };
    yield { ph: 's', ...arrow, pid: HOST, tid: trace.thread.at(call), ts: micro(trace.start.at(call)) };
    yield { ph: 'f', bp: 'e', ...arrow, ...place };
  }
  for (const { label, kind, atNs } of marksOf(trace))
    yield { ph: 'i', s: 'g', name: label, cat: kind, pid: HOST, tid: 0, ts: micro(atNs) };
}

/** The trace in Chrome's JSON trace event format, which Perfetto opens. */
export function* perfettoFile(trace: Trace): Generator<string> {
  let piece = '{"displayTimeUnit":"ns","traceEvents":[';
  let count = 0;
  for (const event of eventsOf(trace)) {
    piece += `${count > 0 ? ',' : ''}\n${JSON.stringify(event)}`;
    if (++count % EVENTS_IN_A_PIECE > 0) continue;
    yield piece;
    piece = '';
  }
  yield `${piece}\n]}\n`;
}
