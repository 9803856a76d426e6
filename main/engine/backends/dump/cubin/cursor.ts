/** Reads the little-endian numbers and the strings of ELF and DWARF. Throws a RangeError past the end. */
export class Cursor {
  constructor(
    private readonly data: Buffer,
    public at = 0,
  ) {}

  get done(): boolean {
    return this.at >= this.data.length;
  }

  skip(count: number): void {
    if (!(count >= 0 && this.at + count <= this.data.length)) throw new RangeError('A section is cut off.');
    this.at += count;
  }

  bytes(count: number): Buffer {
    this.skip(count);
    return this.data.subarray(this.at - count, this.at);
  }

  rest(): Buffer {
    return this.bytes(this.data.length - this.at);
  }

  /** Exact up to 2^53, which no address of a GPU reaches. */
  integer(bytes: number): number {
    this.skip(bytes);
    let value = 0;
    for (let back = 1; back <= bytes; back++) value = value * 256 + (this.data[this.at - back] ?? 0);
    return value;
  }

  uleb(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.integer(1);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  /** A LEB128 of up to 64 bits, exactly. */
  wideLeb(signed: boolean): bigint {
    for (let value = 0n, bits = 0; bits < 77; bits += 7) {
      const byte = this.integer(1);
      value |= BigInt(byte & 127) << BigInt(bits);
      if (byte < 128) return signed ? BigInt.asIntN(bits + 7, value) : value;
    }
    throw new RangeError('A number has no end.');
  }

  sleb(): number {
    return Number(this.wideLeb(true));
  }

  string(): string {
    const end = this.data.indexOf(0, this.at);
    if (end < 0) throw new RangeError('A name has no end.');
    const text = this.data.toString('utf8', this.at, end);
    this.at = end + 1;
    return text;
  }

  /** The next DWARF unit, without the length that begins it. It keeps the section's offsets. */
  unit(): { body: Cursor; offsetBytes: number } {
    const short = this.integer(4);
    const offsetBytes = short === 0xffffffff ? 8 : 4;
    const length = offsetBytes === 8 ? this.integer(8) : short;
    this.skip(length);
    return { body: new Cursor(this.data.subarray(0, this.at), this.at - length), offsetBytes };
  }
}

/** Undefined if what `read` reads is damaged, or of a kind that is not known here. */
export function unlessDamaged<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
