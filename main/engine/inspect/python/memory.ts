/** Gives fewer bytes, or none, where there is no memory. */
export type ReadBytes = (address: number, length: number) => Promise<Uint8Array>;

const PAGE = 4096;
const MAX_BYTES = 2 ** 22;

/** Another process's memory, each page of which is read once. Throws a RangeError where there is none. */
export class ProcessMemory {
  private readonly pages = new Map<number, Promise<Uint8Array>>();

  constructor(private readonly read: ReadBytes) {}

  async bytes(address: number, length: number): Promise<Buffer> {
    if (!Number.isSafeInteger(address) || address < PAGE || length > MAX_BYTES) throw new RangeError('A wild pointer.');
    const skipped = address % PAGE;
    const starts = Array.from(
      { length: Math.ceil((skipped + length) / PAGE) },
      (_, at) => address - skipped + at * PAGE,
    );
    const pages = await Promise.all(starts.map((start) => this.page(start)));
    if (pages.some((page) => page.length < PAGE)) throw new RangeError('No memory is mapped there.');
    return Buffer.concat(pages).subarray(skipped, skipped + length);
  }

  async word(address: number): Promise<number> {
    return Number((await this.bytes(address, 8)).readBigUInt64LE());
  }

  async int(address: number): Promise<number> {
    return (await this.bytes(address, 4)).readInt32LE();
  }

  private page(start: number): Promise<Uint8Array> {
    const page = this.pages.get(start) ?? this.read(start, PAGE);
    this.pages.set(start, page);
    return page;
  }
}

export function ignoreWildPointer(error: unknown): undefined {
  if (!(error instanceof RangeError)) throw error;
}
