import { posix } from 'node:path';

/** What the compiler recorded of a source. nvcc records the size and the time, clang and rustc the MD5, gcc nothing. */
export interface SourceRecord {
  file: string;
  size?: number;
  modifiedSeconds?: number;
  md5?: string;
}

export interface LineSections {
  line: Buffer;
  lineStrings?: Buffer;
}

const CONTENT = { path: 1, folder: 2, time: 3, size: 4, md5: 5 };
const FORM = { string: 0x08, block: 0x09, udata: 0x0f, data16: 0x1e, lineStrp: 0x1f };
/** Of DW_FORM_data1, 2, 4 and 8. */
const FORM_BYTES: Record<number, number> = { 11: 1, 5: 2, 6: 4, 7: 8 };

/** Throws a RangeError past the end. */
class Cursor {
  constructor(
    private readonly data: Buffer,
    private at = 0,
  ) {}

  get done(): boolean {
    return this.at >= this.data.length;
  }

  bytes(count: number): Buffer {
    if (this.at + count > this.data.length) throw new RangeError('The line table is cut off.');
    this.at += count;
    return this.data.subarray(this.at - count, this.at);
  }

  integer(bytes: number): number {
    return this.bytes(bytes).reduceRight((value, byte) => value * 256 + byte, 0);
  }

  uleb(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.integer(1);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  string(): string {
    const end = this.data.indexOf(0, this.at);
    if (end < 0) throw new RangeError('A name in the line table has no end.');
    return this.bytes(end + 1 - this.at)
      .subarray(0, -1)
      .toString();
  }
}

/** The files of a DWARF 2 to 5 `.debug_line` that have a size or an MD5. Reading ends at the first damage. */
export function sourceRecords(sections: LineSections): SourceRecord[] {
  const units: SourceRecord[][] = [];
  try {
    for (const all = new Cursor(sections.line); !all.done; ) {
      const length = all.integer(4);
      const offsetBytes = length === 0xffffffff ? 8 : 4;
      const unit = all.bytes(offsetBytes === 8 ? all.integer(8) : length);
      if (unit.length > 0) units.push(filesOf(new Cursor(unit), offsetBytes, sections));
    }
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return units.flat().filter(({ size, md5 }) => size || md5);
}

const joined = (...parts: (string | undefined)[]) =>
  posix.join(
    ...parts
      .slice(
        Math.max(
          0,
          parts.findLastIndex((part) => part?.startsWith('/')),
        ),
      )
      .map((part) => part ?? ''),
  );

function filesOf(unit: Cursor, offsetBytes: number, sections: LineSections): SourceRecord[] {
  const version = unit.integer(2);
  if (version < 2 || version > 5) return [];
  // What stands before the count of opcodes is about the line program alone.
  unit.bytes((version === 5 ? 2 : 0) + offsetBytes + (version >= 4 ? 5 : 4));
  unit.bytes(Math.max(0, unit.integer(1) - 1));
  return version === 5 ? describedFiles(unit, offsetBytes, sections) : fixedFiles(unit);
}

function fixedFiles(unit: Cursor): SourceRecord[] {
  const folders = [''];
  for (let name = unit.string(); name; name = unit.string()) folders.push(name);
  const files: SourceRecord[] = [];
  for (let name = unit.string(); name; name = unit.string())
    files.push({ file: joined(folders[unit.uleb()], name), modifiedSeconds: unit.uleb(), size: unit.uleb() });
  return files;
}

function describedFiles(
  unit: Cursor,
  offsetBytes: number,
  { lineStrings = Buffer.alloc(0) }: LineSections,
): SourceRecord[] {
  const value = (form: number): string | number => {
    if (form === FORM.string) return unit.string();
    if (form === FORM.lineStrp) return new Cursor(lineStrings, unit.integer(offsetBytes)).string();
    if (form === FORM.udata) return unit.uleb();
    if (form === FORM.data16 || form === FORM.block)
      return unit.bytes(form === FORM.block ? unit.uleb() : 16).toString('hex');
    const bytes = FORM_BYTES[form];
    if (!bytes) throw new RangeError(`The line table uses the unknown form ${form}.`);
    return unit.integer(bytes);
  };
  const entries = () => {
    const columns = Array.from({ length: unit.integer(1) }, () => ({ content: unit.uleb(), form: unit.uleb() }));
    const rows: Map<number, string | number>[] = [];
    for (const count = unit.uleb(); columns.length > 0 && rows.length < count; )
      rows.push(new Map(columns.map(({ content, form }) => [content, value(form)])));
    return rows;
  };
  const folders = entries().map((entry) => String(entry.get(CONTENT.path)));
  return entries().map((entry) => {
    const folder = Number(entry.get(CONTENT.folder) ?? 0);
    const md5 = String(entry.get(CONTENT.md5) ?? '');
    return {
      file: joined(folders[0], folder > 0 ? folders[folder] : '', String(entry.get(CONTENT.path))),
      size: Number(entry.get(CONTENT.size)) || undefined,
      modifiedSeconds: Number(entry.get(CONTENT.time)) || undefined,
      md5: /[^0]/.test(md5) ? md5 : undefined,
    };
  });
}
