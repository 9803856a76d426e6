import { toProblem } from '../../../../protocol/errors';
import type { RecordedProcess } from '../../../../protocol/job';
import type { Host } from '../../hosts/host';
import { Column } from '../../record/column';
import { openProcessLog } from '../../record/process-log';
import type { SpanLabel, TimedItems } from '../../record/spans';
import { labelOfCall } from '../../record/timeline';
import { PENDING, type Trace } from '../../record/trace';
import type { Listed } from './overview';

/** A few screens of them. Each takes some ten bytes for a call. */
const MAX_KEPT = 256;

/** Of the programs that the process ran, the one that left its dump, or else the last. */
export function logOf({ folder, account }: RecordedProcess) {
  const log = account.logs.find(({ file }) => account.dump?.startsWith(`${file}.`)) ?? account.logs.at(-1);
  return log && { ...log, path: `${folder}/${log.file}` };
}

const OVERWRITTEN: SpanLabel = { name: 'Earlier calls, which the log has overwritten', kind: 'overwritten' };

/** Keeps nothing of the trace itself. A call that never returned lasts until `endNs`. */
function itemsOf(trace: Trace, offsetNs: number, endNs: number): TimedItems {
  const [starts, lengths, labelIds] = [new Column(), new Column(), new Column()];
  const ids = new Map<string, number>();
  const labels: SpanLabel[] = [];
  const add = (label: SpanLabel, start: number, end: number) => {
    const key = `${label.kind} ${label.name}`;
    if (!ids.has(key)) ids.set(key, labels.push(label) - 1);
    labelIds.push(ids.get(key) ?? 0);
    starts.push(start);
    lengths.push(end - start);
  };
  // The few calls that are left of that time would make it look idle.
  const first = trace.forgottenCalls > 0 ? trace.carriedCalls : 0;
  if (trace.forgottenCalls > 0) add(OVERWRITTEN, 0, first < trace.calls ? trace.start.at(first) : trace.endNs);
  const firstItem = starts.length;
  const lastNs = Math.max(trace.endNs, Math.round(endNs - offsetNs));
  for (let call = first; call < trace.calls; call++)
    add(
      labelOfCall(trace, call),
      trace.start.at(call),
      trace.result.at(call) === PENDING ? lastNs : trace.end.at(call),
    );
  return {
    length: starts.length,
    startOf: (at) => offsetNs + starts.at(at),
    endOf: (at) => offsetNs + starts.at(at) + lengths.at(at),
    labelOf: (at) => ({
      ...(labels[labelIds.at(at)] as SpanLabel),
      call: at < firstItem ? undefined : first + at - firstItem,
    }),
  };
}

/** The calls of a run's processes on one clock. A log is read when its track is first asked for. */
export class RunTracks {
  /** The one that was asked for last comes last. */
  private readonly kept = new Map<Listed, Promise<TimedItems | string>>();

  constructor(
    private readonly host: Host,
    private readonly startedAt: number,
  ) {}

  /** A string says why there is none. */
  of(process: Listed): Promise<TimedItems | string> {
    const track = this.kept.get(process) ?? this.read(process).catch((error) => toProblem(error).message);
    this.kept.delete(process);
    this.kept.set(process, track);
    const [oldest] = this.kept.keys();
    if (oldest && this.kept.size > MAX_KEPT) this.kept.delete(oldest);
    return track;
  }

  private async read({ recorded, shown }: Listed): Promise<TimedItems | string> {
    if (!recorded) return 'It left no record';
    const log = logOf(recorded);
    if (!log) return 'No call to the CUDA driver was recorded';
    if (log.startedAt === undefined) return 'Its log does not say when it began';
    const trace = await openProcessLog(this.host, log.path);
    if (!trace) return 'Its log is missing or damaged';
    return itemsOf(trace, (log.startedAt - this.startedAt) * 1e6, shown.endedNs ?? 0);
  }
}
