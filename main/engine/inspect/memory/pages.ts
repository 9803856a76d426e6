import { nibbleAt } from '../../../../common/dtypes';
import { Flag } from '../../../../protocol/memory';
import { type Bytes, type Hole, SLICE_BYTES, SLICE_RANGES } from '../../backends/cuda-gdb/memory/read';

/** Small enough that a window into a wide matrix reads little else, and a multiple of every element size. */
export const PAGE_BYTES = 4096;

export interface Page {
  bytes: Uint8Array;
  /** Each element's `unreadable` and `changed` flags, if any is set. */
  marks?: Uint8Array;
  reason?: string;
}

export interface Extent {
  offset: number;
  length: number;
}

export type Loader = (extents: Extent[], urgent: boolean) => Promise<Bytes[]>;

/** An earlier reading of the same buffer. With `sameHalt`, what had changed then still counts as changed. */
interface Earlier {
  pages: Map<number, Page>;
  sameHalt: boolean;
}

/** The parts of one buffer that have been read, at one stop or from one file. */
export class Pages {
  readonly loaded = new Map<number, Page>();
  private readonly loading = new Map<number, Promise<void>>();

  constructor(
    readonly length: number,
    readonly elementBytes: number,
    private readonly loader: Loader,
    /** Its pages are given up one by one as their successors arrive, so the buffer is never held twice. */
    readonly earlier?: Earlier,
  ) {}

  /** Reads those of the pages, in ascending order, that nobody has asked for yet, and waits for the others. */
  async load(numbers: number[], signal: AbortSignal, urgent: boolean): Promise<void> {
    const others = new Set<Promise<void>>();
    for (let at = 0; at < numbers.length; ) {
      signal.throwIfAborted();
      const batch: number[] = [];
      const extents: Extent[] = [];
      for (; at < numbers.length && batch.length < SLICE_BYTES / PAGE_BYTES; at++) {
        const number = numbers[at] ?? 0;
        const pending = this.loading.get(number);
        if (pending) others.add(pending);
        if (pending || this.loaded.has(number)) continue;
        const offset = number * PAGE_BYTES;
        const length = Math.min(PAGE_BYTES, this.length - offset);
        const last = extents.at(-1);
        if (last && last.offset + last.length === offset) last.length += length;
        else if (extents.length < SLICE_RANGES) extents.push({ offset, length });
        else break;
        batch.push(number);
      }
      if (batch.length > 0) await this.fetch(batch, extents, urgent);
    }
    await Promise.all(others);
  }

  private fetch(batch: number[], extents: Extent[], urgent: boolean): Promise<void> {
    const fetching = this.loader(extents, urgent)
      .then((results) => {
        for (const [at, { bytes, holes }] of results.entries()) {
          const first = (extents[at]?.offset ?? 0) / PAGE_BYTES;
          for (let from = 0; from < bytes.length; from += PAGE_BYTES)
            this.add(first + from / PAGE_BYTES, bytes.subarray(from, from + PAGE_BYTES), holes, from);
        }
      })
      .finally(() => {
        for (const number of batch) this.loading.delete(number);
      });
    for (const number of batch) this.loading.set(number, fetching);
    return fetching;
  }

  private add(number: number, bytes: Uint8Array, holes: Hole[], start: number): void {
    const page: Page = { bytes };
    const before = this.earlier?.pages.get(number);
    this.earlier?.pages.delete(number);
    if (before) page.marks = this.changes(before, bytes);
    for (const { from, to, reason } of holes) {
      if (to <= start || from >= start + bytes.length) continue;
      page.marks ??= new Uint8Array(PAGE_BYTES / this.elementBytes);
      const first = Math.floor(Math.max(0, from - start) / this.elementBytes);
      page.marks.fill(Flag.unreadable, first, Math.ceil((to - start) / this.elementBytes));
      page.reason ??= reason;
    }
    this.loaded.set(number, page);
  }

  private changes(before: Page, bytes: Uint8Array): Uint8Array | undefined {
    const kept = this.earlier?.sameHalt ? before.marks?.map((mark) => mark & Flag.changed) : undefined;
    if (Buffer.compare(before.bytes, bytes) === 0) return kept;
    const size = this.elementBytes;
    const marks = kept ?? new Uint8Array(PAGE_BYTES / size);
    for (let element = 0; element < bytes.length / size; element++) {
      let differs = size < 1 && nibbleAt(bytes, element) !== nibbleAt(before.bytes, element);
      for (let at = element * size; size >= 1 && !differs && at < (element + 1) * size; at++)
        differs = bytes[at] !== before.bytes[at];
      if (differs && !((before.marks?.[element] ?? 0) & Flag.unreadable)) marks[element] = Flag.changed;
    }
    return marks;
  }
}
