const PART_BITS = 12;
const PART_LENGTH = 2 ** PART_BITS;

/** `PART_LENGTH` numbers, each as its distance from `base`. */
interface Part {
  base: number;
  offsets: Uint8Array | Uint16Array | Uint32Array | Float64Array;
}

/** Uses `values` up. */
function pack(values: Float64Array): Part {
  let base = Infinity;
  let most = -Infinity;
  for (let at = 0; at < PART_LENGTH; at++) {
    const value = values[at] ?? 0;
    if (value < base) base = value;
    if (value > most) most = value;
  }
  const Type = [Uint8Array, Uint16Array, Uint32Array].find((type) => most - base < 256 ** type.BYTES_PER_ELEMENT);
  if (!Type) return { base: 0, offsets: values.slice() };
  for (let at = 0; at < PART_LENGTH; at++) values[at] = (values[at] ?? 0) - base;
  return { base, offsets: new Type(values) };
}

/** A growing list of whole numbers. Neighbours in a trace are alike, so most take a byte or two. */
export class Column {
  length = 0;
  private readonly parts: Part[] = [];
  /** The numbers after the last part. */
  private latest = new Float64Array(64);

  push(value: number): void {
    if (this.length - this.parts.length * PART_LENGTH === this.latest.length) this.makeRoom();
    this.latest[this.length++ & (PART_LENGTH - 1)] = value;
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

  private makeRoom(): void {
    const full = this.latest;
    if (full.length === PART_LENGTH) this.parts.push(pack(full));
    else {
      this.latest = new Float64Array(8 * full.length);
      this.latest.set(full);
    }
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
