import type { Allocation } from '../../../protocol/trace';
import { Column, firstWhere } from './column';

export interface LoggedAllocation
  extends Pick<Allocation, 'number' | 'bytes' | 'kind' | 'device' | 'call' | 'freedBy'> {
  start: bigint;
  context: bigint;
}

interface LoggedCalls {
  readonly calls: number;
  readonly start: Column;
  readonly end: Column;
  functionOf(call: number): { role: string; name: string; parameters: { name: string }[] };
  word(call: number, parameter: string | number): bigint | undefined;
}

const KINDS: Record<string, Allocation['kind']> = {
  cuMemAllocManaged: 'managed',
  cuMemAllocAsync: 'pool',
  cuMemAllocFromPoolAsync: 'pool',
  cuMemMap: 'mapped',
};

/** How many allocations, counted back from a call, are searched for one that was freed since. */
const FREED_LOOK_BACK = 4096;

/** Most words that might be pointers are in no region of this size that has ever had an allocation. */
const REGION_BYTES = 2 ** 32;
const MAX_REGIONS_SPANNED = 2 ** 10;
const MAX_REMEMBERED = 2 ** 16;

const holds = ({ start, bytes }: LoggedAllocation, address: bigint) =>
  address >= start && address < start + BigInt(bytes);

/** The device memory of a run, worked out from its successful calls. */
export class AllocationLog {
  readonly all: LoggedAllocation[] = [];
  readonly live = new Map<bigint, LoggedAllocation>();
  liveBytes = 0;
  peakBytes = 0;
  /** `liveBytes` after each change, and when. */
  readonly history = { atNs: new Column(), bytes: new Column() };
  /** By device. A reset leaves the number of users as it is. */
  private readonly primaryContexts = new Map<bigint | undefined, { context?: bigint; users: number }>();

  private readonly regions = new Set<number>();
  /** By address. */
  private readonly latestHolder = new Map<number, LoggedAllocation>();

  constructor(private readonly trace: LoggedCalls) {}

  take(call: number): void {
    const { role, name, parameters } = this.trace.functionOf(call);
    const word = (parameter: string | number) => this.trace.word(call, parameter);
    if (role === 'alloc') {
      const start = word('address');
      const bytes = Number(word('bytes') ?? (word('pitch') ?? 0n) * (word('height') ?? 0n));
      if (!start || !Number.isSafeInteger(bytes)) return;
      // A graph frees what was allocated during its capture without a call.
      this.free(call, [this.live.get(start)]);
      const [context = 0n, device = 0n] = [word(parameters.length), word(parameters.length + 1)];
      const kind = KINDS[name] ?? 'device';
      const allocation = { number: this.all.length, start, bytes, kind, device: Number(device), context, call };
      this.all.push(allocation);
      const region = Math.floor(Number(start) / REGION_BYTES);
      for (let more = Math.min(Math.ceil(bytes / REGION_BYTES), MAX_REGIONS_SPANNED); more >= 0; more--)
        this.regions.add(region + more);
      this.live.set(start, allocation);
      this.change(call, bytes);
    } else if (name === 'cuMemUnmap') {
      const [from = 0n, bytes = 0n] = [word('address'), word('bytes')];
      this.freeWhere(call, ({ start }) => start >= from && start < from + bytes);
    } else if (role === 'free') {
      this.takeFree(call, word('address') ?? 0n);
    } else if (name === 'cuDevicePrimaryCtxRetain') {
      const users = (this.primaryContexts.get(word('device'))?.users ?? 0) + 1;
      this.primaryContexts.set(word('device'), { context: word('context'), users });
    } else if (name === 'cuDevicePrimaryCtxRelease') {
      const primary = this.primaryContexts.get(word('device'));
      if (primary?.users && --primary.users === 0) this.freeContext(call, primary.context);
    } else if (name === 'cuCtxDestroy' || name === 'cuDevicePrimaryCtxReset') {
      this.freeContext(call, word('context') ?? this.primaryContexts.get(word('device'))?.context);
    }
  }

  /** The allocation that held an address when a call was made. */
  holding(address: bigint, call: number): LoggedAllocation | undefined {
    const place = Number(address);
    if (!this.regions.has(Math.floor(place / REGION_BYTES))) return undefined;
    const matches = (allocation: LoggedAllocation) =>
      allocation.call <= call && (allocation.freedBy ?? call) >= call && holds(allocation, address);
    const before = this.latestHolder.get(place);
    // While one is being freed, the next at its address may be there too.
    if (before && before.freedBy !== call && matches(before)) return before;
    const found = this.search(address, call, matches);
    if (this.latestHolder.size === MAX_REMEMBERED) this.latestHolder.clear();
    if (found) this.latestHolder.set(place, found);
    return found;
  }

  /** The live allocation that holds an address, else the latest freed one that did, else the nearest live one. */
  near(address: bigint): LoggedAllocation | undefined {
    const holder = this.holding(address, this.trace.calls) ?? this.all.findLast((freed) => holds(freed, address));
    if (holder) return holder;
    const distance = ({ start, bytes }: LoggedAllocation) =>
      address < start ? start - address : address - start - BigInt(bytes);
    let nearest: LoggedAllocation | undefined;
    for (const allocation of this.live.values())
      if (!nearest || distance(allocation) < distance(nearest)) nearest = allocation;
    return nearest;
  }

  private search(address: bigint, call: number, matches: (allocation: LoggedAllocation) => boolean) {
    const exact = this.live.get(address);
    if (exact && matches(exact)) return exact;
    const before = firstWhere(this.all.length, (number) => (this.all[number]?.call ?? 0) > call);
    for (let at = before - 1; at >= Math.max(0, before - FREED_LOOK_BACK); at--) {
      const allocation = this.all[at];
      if (allocation && matches(allocation)) return allocation;
    }
    if (before <= FREED_LOOK_BACK) return undefined;
    for (const allocation of this.live.values()) if (matches(allocation)) return allocation;
  }

  /** Another thread can be given the address again before the call that freed it has returned. */
  private takeFree(call: number, address: bigint): void {
    const current = this.live.get(address);
    if (!current) return;
    if (this.trace.end.at(current.call) <= this.trace.start.at(call)) this.free(call, [current]);
    else {
      const replaced = this.all.findLast(({ freedBy }) => freedBy === current.call);
      if (replaced) replaced.freedBy = call;
    }
  }

  private freeContext(call: number, gone: bigint | undefined): void {
    this.freeWhere(call, ({ context, kind }) => context === gone && (kind === 'device' || kind === 'managed'));
  }

  private freeWhere(call: number, test: (allocation: LoggedAllocation) => boolean): void {
    this.free(call, [...this.live.values()].filter(test));
  }

  private free(call: number, allocations: (LoggedAllocation | undefined)[]): void {
    for (const allocation of allocations) {
      if (!allocation) continue;
      allocation.freedBy = call;
      this.live.delete(allocation.start);
      this.change(call, -allocation.bytes);
    }
  }

  private change(call: number, bytes: number): void {
    this.liveBytes += bytes;
    this.peakBytes = Math.max(this.peakBytes, this.liveBytes);
    this.history.atNs.push(this.trace.end.at(call));
    this.history.bytes.push(this.liveBytes);
  }
}
