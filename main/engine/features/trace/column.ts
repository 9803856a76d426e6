type Numbers = Uint16Array | Int32Array | Uint32Array | Float64Array;

/** A growing list of numbers. A million of them cost no more than their bytes, and nothing to the garbage collector. */
export class Column {
  length = 0;
  private values: Numbers;

  constructor(private readonly Type: new (length: number) => Numbers) {
    this.values = new Type(64);
  }

  push(value: number): void {
    if (this.length === this.values.length) {
      // Room takes memory only as it fills, while each outgrown copy lingers until it is collected.
      const grown = new this.Type(this.length * 8);
      grown.set(this.values);
      this.values = grown;
    }
    this.values[this.length++] = value;
  }

  at(position: number): number {
    return this.values[position] ?? 0;
  }

  toArray(): number[] {
    return Array.from(this.values.subarray(0, this.length));
  }

  set(position: number, value: number): void {
    this.values[position] = value;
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
