const PART_BITS = 12;
const PART_LENGTH = 2 ** PART_BITS;

/** `PART_LENGTH` numbers, each as its distance from `base`. */
interface Part {
  base: number;
  offsets: Uint8Array | Uint16Array | Uint32Array | Float64Array;
}

function pack(values: number[]): Part {
  let [base, most] = [Infinity, -Infinity];
  for (const value of values) {
    base = Math.min(base, value);
    most = Math.max(most, value);
  }
  const Type = [Uint8Array, Uint16Array, Uint32Array].find((type) => most - base < 256 ** type.BYTES_PER_ELEMENT);
  if (!Type) return { base: 0, offsets: Float64Array.from(values) };
  const offsets = new Type(PART_LENGTH);
  for (let at = 0; at < PART_LENGTH; at++) offsets[at] = (values[at] ?? 0) - base;
  return { base, offsets };
}

/** A growing list of whole numbers. Neighbours in a trace are alike, so most take a byte or two. */
export class Column {
  length = 0;
  private readonly parts: Part[] = [];
  /** The numbers after the last part. */
  private readonly latest: number[] = [];

  push(value: number): void {
    const at = this.length++ % PART_LENGTH;
    if (at === 0 && this.length > 1) this.parts.push(pack(this.latest));
    this.latest[at] = value;
  }

  /** 0 outside the list. */
  at(position: number): number {
    if (position < 0 || position >= this.length) return 0;
    const part = this.parts[position >>> PART_BITS];
    const at = position & (PART_LENGTH - 1);
    return part ? part.base + (part.offsets[at] ?? 0) : (this.latest[at] ?? 0);
  }

  toArray(): number[] {
    return Array.from({ length: this.length }, (_, position) => this.at(position));
  }

  set(position: number, value: number): void {
    const part = this.parts[position >>> PART_BITS];
    const at = position & (PART_LENGTH - 1);
    if (!part) {
      this.latest[at] = value;
      return;
    }
    part.offsets[at] = value - part.base;
    if (this.at(position) === value) return;
    part.offsets = Float64Array.from(part.offsets, (offset) => part.base + offset);
    part.base = 0;
    part.offsets[at] = value;
  }
}

/** The first of `length` positions that passes a test which fails for all before it. */
export function firstWhere(length: number, test: (position: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
