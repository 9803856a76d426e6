import { perRevision } from './per-revision';
import { streamHandle, streamName, type Trace } from './trace';
import { firstFault } from './verdicts';

const MAX_SUSPECTS = 1000;

/** A stream, or a whole context. What was queued on it up to `waitedNs` is known to have ended well. */
interface Queue {
  launches: number[];
  waitedNs: number;
  context?: Queue;
}

/** Follows the successful calls of a run, to tell which launches something has waited for. */
class Waits {
  private readonly queues = new Map<string, Queue>();
  private readonly events = new Map<bigint | undefined, { queue: Queue; recordedNs: number }>();
  /** By thread, the current one last. */
  private readonly contexts = new Map<number, (bigint | undefined)[]>();
  /** With one device all threads share a context, also those that got it in a way that is not logged. */
  private readonly severalDevices: boolean;

  constructor(private readonly trace: Trace) {
    this.severalDevices = new Set(trace.allocations.all.map(({ device }) => device)).size > 1;
  }

  take(call: number): void {
    const { trace } = this;
    const { name, role, perThread } = trace.functionOf(call);
    const stream = () =>
      this.stream(call, streamName(streamHandle(Number(trace.word(call, 'stream') ?? 0), perThread)));
    const waited = (queue: Queue, ns = trace.start.at(call)) => {
      queue.waitedNs = Math.max(queue.waitedNs, ns);
    };
    if (role === 'launch') this.stream(call, trace.streams[trace.stream.at(call)] ?? '').launches.push(call);
    else if (name === 'cuCtxSynchronize') waited(this.context(call));
    else if (['cuStreamSynchronize', 'cuStreamQuery', 'cuMemcpyDtoH'].includes(name)) waited(stream());
    else if (name.startsWith('cuEventRecord'))
      this.events.set(trace.word(call, 'event'), { queue: stream(), recordedNs: trace.start.at(call) });
    else if (name === 'cuEventSynchronize' || name === 'cuEventQuery') {
      const event = this.events.get(trace.word(call, 'event'));
      if (event) waited(event.queue, event.recordedNs);
    } else if (this.severalDevices && /^cuCtx(Create|(Set|Push|Pop)Current)$/.test(name)) {
      const stack = this.contexts.get(trace.thread.at(call)) ?? [];
      this.contexts.set(trace.thread.at(call), stack);
      if (name === 'cuCtxSetCurrent' || name === 'cuCtxPopCurrent') stack.pop();
      if (name !== 'cuCtxPopCurrent') stack.push(trace.word(call, 'context'));
    }
  }

  unwaited(): number[] {
    return [...this.queues.values()].flatMap(({ launches, waitedNs, context }) =>
      launches.filter((call) => this.trace.end.at(call) > Math.max(waitedNs, context?.waitedNs ?? -1)),
    );
  }

  private contextHandle(call: number): string {
    return String(this.contexts.get(this.trace.thread.at(call))?.at(-1));
  }

  private context(call: number): Queue {
    return this.queue(this.contextHandle(call));
  }

  private stream(call: number, name: string): Queue {
    const owner = name === 'per-thread' ? this.trace.thread.at(call) : '';
    const queue = this.queue(name.startsWith('0x') ? `stream ${name}` : `${this.contextHandle(call)} ${name} ${owner}`);
    queue.context ??= this.context(call);
    return queue;
  }

  private queue(key: string): Queue {
    const queue = this.queues.get(key) ?? { launches: [], waitedNs: -1 };
    this.queues.set(key, queue);
    return queue;
  }
}

/**
 * The launches that nothing had waited for when a kernel's fault was first reported, the latest first. None if the log
 * has dropped calls, since the guilty one may be among those.
 */
export const suspectLaunches = perRevision((trace): number[] => {
  const fault = firstFault(trace);
  if (fault === undefined || trace.droppedCalls > 0) return [];
  const waits = new Waits(trace);
  for (let call = 0; call < fault; call++) if (trace.result.at(call) === 0) waits.take(call);
  const suspects: number[] = [];
  for (const call of waits.unwaited().sort((a, b) => b - a))
    if (trace.launchOf(call)?.captured === false && suspects.push(call) === MAX_SUSPECTS) break;
  return suspects;
});
