import { firstWhere } from './column';
import { UNKNOWN } from './format';

/** Calls that the tracer numbered one after another. */
interface Stretch {
  /** The first one's position in the trace. */
  call: number;
  /** How many calls the process had made before it, and about how many launches. */
  number: number;
  launch: number;
}

/** Records have the low 32 bits of the tracer's numbers, which skip where it has overwritten calls. */
export class Numbering {
  private latest: Stretch = { call: 0, number: 0, launch: 0 };
  private readonly stretches = [this.latest];
  /** The calls before the latest stretch, by id. */
  private readonly earlier = new Map<number, number>();

  get skipped(): number {
    return this.latest.number - this.latest.call;
  }

  /** Gives the next call, the one after `calls`, its number. False if that would be a step back. */
  restart(calls: number, number: number, launch: number): boolean {
    if (number < calls + this.skipped || !Number.isSafeInteger(number + launch)) return false;
    for (let call = this.latest.call; call < calls; call++) this.earlier.set((call + this.skipped) >>> 0, call);
    this.latest = { call: calls, number, launch };
    this.stretches.push(this.latest);
    return true;
  }

  /** The latest of the first `calls` that has this id. */
  call(id: number, calls: number): number | undefined {
    const call = this.latest.call + ((id - this.latest.number) >>> 0);
    return call < calls ? call : this.earlier.get(id);
  }

  /** A launch's whole number. */
  launch(low: number, call: number): number {
    const { stretches } = this;
    if (stretches.length === 1 || low === UNKNOWN) return low;
    const near = stretches[firstWhere(stretches.length, (at) => (stretches[at]?.call ?? 0) > call) - 1]?.launch ?? 0;
    return near + ((low - near) | 0);
  }
}
