import { cutOff, type DumpFile, damaged, readExactly, readRanges, uint64 } from './file';

/** `CudbgSectionHeaderTypes` of cudacoredump.h, less `SHT_LOUSER`. */
export const Section = {
  managedMemory: 1,
  globalMemory: 2,
  localMemory: 3,
  sharedMemory: 4,
  registers: 5,
  relocatedCubin: 7,
  callStack: 8,
  devices: 9,
  contexts: 10,
  sms: 11,
  grids: 12,
  blocks: 13,
  warps: 14,
  lanes: 15,
  modules: 16,
  predicates: 17,
  parameters: 18,
  uniformRegisters: 19,
  uniformPredicates: 20,
  constantBanks: 21,
  metadata: 22,
  strings: 254,
} as const;

/** The size of each table's rows in the first driver that wrote it. Later drivers add fields at the end. */
const MIN_ROW_BYTES: Record<number, number | undefined> = {
  [Section.callStack]: 20,
  [Section.devices]: 72,
  [Section.contexts]: 40,
  [Section.sms]: 4,
  [Section.grids]: 104,
  [Section.blocks]: 20,
  [Section.warps]: 28,
  [Section.lanes]: 44,
  [Section.modules]: 8,
  [Section.constantBanks]: 16,
};

export const SECTION_HEADER_BYTES = 64;
/** A full GPU's dump has a million. */
export const MAX_SECTIONS = 2 ** 23;
const MAX_TABLE_BYTES = 2 ** 24;
const SECTIONS_PER_READ = 2 ** 16;
const SHT_STRTAB = 3;
const SHT_NOBITS = 8;
const SHT_LOUSER = 0x80000000;

/** A dump's section headers, a column for each field. Section 0 is empty, and stands for one that is missing. */
export interface Sections {
  file: DumpFile;
  /** A `Section`, or 0 for one that is of no use here. */
  type: Uint8Array;
  address: Float64Array;
  offset: Float64Array;
  size: Float64Array;
  rowBytes: Uint32Array;
  /** The table, and the row in it, that a section belongs to. */
  parent: Uint32Array;
  parentRow: Uint32Array;
}

/** Throws if the dump is cut off, which would crash every version of cuda-gdb. */
export async function readSections(file: DumpFile): Promise<Sections> {
  const header = await readExactly(file, 0, 64);
  const tableAt = uint64(header, 40);
  if (tableAt === 0 || header.getUint16(58, true) !== SECTION_HEADER_BYTES) throw cutOff(file);
  // With 65,280 sections or more, the count and the index of their names stand in the first section's header.
  const first = await readExactly(file, tableAt, SECTION_HEADER_BYTES);
  const count = header.getUint16(60, true) || uint64(first, 32);
  const names = header.getUint16(62, true) === 0xffff ? first.getUint32(40, true) : header.getUint16(62, true);
  if (count > MAX_SECTIONS || names >= count || tableAt + count * SECTION_HEADER_BYTES > file.size) throw cutOff(file);
  const sections: Sections = {
    file,
    type: new Uint8Array(count),
    address: new Float64Array(count),
    offset: new Float64Array(count),
    size: new Float64Array(count),
    rowBytes: new Uint32Array(count),
    parent: new Uint32Array(count),
    parentRow: new Uint32Array(count),
  };
  const starts = Array.from({ length: Math.ceil(count / SECTIONS_PER_READ) }, (_, at) => at * SECTIONS_PER_READ);
  const countFrom = (part: number) => Math.min(SECTIONS_PER_READ, count - part * SECTIONS_PER_READ);
  await readRanges(
    file,
    starts.map((start) => tableAt + start * SECTION_HEADER_BYTES),
    (part) => countFrom(part) * SECTION_HEADER_BYTES,
    (part, bytes, at) => {
      decodeHeaders(sections, part * SECTIONS_PER_READ, countFrom(part), bytes, at);
    },
  );
  sections.type[names] = 0;
  return sections;
}

function decodeHeaders(sections: Sections, first: number, count: number, bytes: DataView, at: number): void {
  const { file, type, address, offset, size, parent, parentRow, rowBytes } = sections;
  for (let index = first; index < first + count; index++, at += SECTION_HEADER_BYTES) {
    const kind = bytes.getUint32(at + 4, true);
    if (index === 0 || kind === SHT_NOBITS) continue;
    if (kind === SHT_STRTAB) type[index] = Section.strings;
    else if (kind > SHT_LOUSER && kind <= SHT_LOUSER + Section.metadata) type[index] = kind - SHT_LOUSER;
    address[index] = uint64(bytes, at + 16);
    offset[index] = uint64(bytes, at + 24);
    size[index] = uint64(bytes, at + 32);
    parent[index] = bytes.getUint32(at + 40, true);
    parentRow[index] = bytes.getUint32(at + 44, true);
    rowBytes[index] = bytes.getUint32(at + 56, true);
    if ((offset[index] as number) + (size[index] as number) > file.size) throw cutOff(file);
  }
}

/** One row of a table. A field that its driver did not write yet reads as 0. */
export class Row {
  constructor(
    readonly bytes: DataView,
    readonly at: number,
    readonly length: number,
    /** Among the rows of all tables. */
    readonly id: number,
  ) {}

  u32(field: number): number {
    return field + 4 <= this.length ? this.bytes.getUint32(this.at + field, true) : 0;
  }

  u64(field: number): bigint {
    return field + 8 <= this.length ? this.bytes.getBigUint64(this.at + field, true) : 0n;
  }

  dim3(field: number): [number, number, number] {
    return [this.u32(field), this.u32(field + 4), this.u32(field + 8)];
  }
}

/** The tree of a dump: tables have rows, and rows have sections of their own. */
export class Tables {
  /** For each section, the id of its first row, and after the last the number of rows. */
  private readonly firstRow: Uint32Array;
  /** By type, then by the id of the parent row. */
  private readonly children: (Uint32Array | undefined)[] = [];

  constructor(readonly sections: Sections) {
    const { file, type, size, rowBytes, parent, parentRow } = sections;
    const firstRow = new Uint32Array(type.length + 1);
    let rows = 0;
    let tableBytes = 0;
    for (let index = 0; index < type.length; index++) {
      const least = MIN_ROW_BYTES[type[index] as number];
      const bytes = size[index] as number;
      if (least && bytes > 0) {
        const step = rowBytes[index] as number;
        tableBytes += bytes;
        if (step < least || bytes % step !== 0 || bytes > MAX_TABLE_BYTES || tableBytes > file.size)
          throw damaged(file, `section ${index} is no whole table`);
        if (type[index] !== Section.callStack) rows += bytes / step;
        if (rows > MAX_SECTIONS) throw damaged(file, 'its tables have more rows than any machine has threads');
      }
      firstRow[index + 1] = rows;
    }
    for (let index = 0; index < type.length; index++) {
      const kind = type[index] as number;
      const table = parent[index] as number;
      if (kind === 0 || table === 0) continue;
      const id = (firstRow[table] ?? rows) + (parentRow[index] as number);
      if (id >= (firstRow[table + 1] ?? 0)) throw damaged(file, `section ${index} belongs to a row that is missing`);
      this.children[kind] ??= new Uint32Array(rows);
      this.children[kind][id] = index;
    }
    this.firstRow = firstRow;
  }

  /** The section of this type that belongs to a row, or 0. */
  child(row: number, type: number): number {
    return this.children[type]?.[row] ?? 0;
  }

  /** Calls `take` for each row of these tables, with its table's position among them. */
  eachRow(tables: ArrayLike<number>, take: (row: Row, table: number) => void): Promise<void> {
    const { file, offset, size, rowBytes } = this.sections;
    const sizeOf = (table: number) => size[tables[table] as number] as number;
    const offsets = Float64Array.from(tables, (section) => offset[section] as number);
    return readRanges(file, offsets, sizeOf, (table, bytes, start) => {
      const section = tables[table] as number;
      const step = rowBytes[section] as number;
      let id = this.firstRow[section] as number;
      for (let at = start, end = start + sizeOf(table); at < end; at += step)
        take(new Row(bytes, at, step, id++), table);
    });
  }

  /** For each parent, something made of each row of its table of this type, in the order of both. */
  async below<Parent extends { row: number }, Item>(
    parents: Parent[],
    type: number,
    make: (row: Row, parent: Parent) => Item,
  ): Promise<Item[]> {
    const items = parents.map((): Item[] => []);
    const tables = parents.map(({ row }) => this.child(row, type));
    await this.eachRow(tables, (row, at) => items[at]?.push(make(row, parents[at] as Parent)));
    return items.flat();
  }
}
