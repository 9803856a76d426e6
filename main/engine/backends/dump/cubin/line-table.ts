import { posix } from 'node:path';
import { Cursor, unlessDamaged } from './cursor';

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

/** One unit of `.debug_line`. */
export interface LineUnit {
  offset: number;
  /** By the number that the line program and `.debug_info` give them. */
  files: (SourceRecord | undefined)[];
  instructionBytes: number;
  lineBase: number;
  lineRange: number;
  /** How many operands each standard opcode has, from opcode 1 on. */
  operands: Buffer;
  /** Where the names of this unit's inlined functions begin in `.debug_str`. */
  namesAt: number;
  program: Buffer;
}

const CONTENT = { path: 1, folder: 2, time: 3, size: 4, md5: 5 };
const FORM = { string: 0x08, block: 0x09, udata: 0x0f, data16: 0x1e, lineStrp: 0x1f };
/** Of DW_FORM_data1, 2, 4 and 8. */
const FORM_BYTES: Record<number, number> = { 11: 1, 5: 2, 6: 4, 7: 8 };

/** The units of a DWARF 2 to 5 `.debug_line`. Reading ends at the first damage. */
export function lineUnits(sections: LineSections): LineUnit[] {
  const units: LineUnit[] = [];
  unlessDamaged(() => {
    for (const all = new Cursor(sections.line); !all.done; ) {
      const offset = all.at;
      const { body, offsetBytes } = all.unit();
      const version = body.done ? 0 : body.integer(2);
      if (version >= 2 && version <= 5) units.push({ offset, ...readHeader(body, version, offsetBytes, sections) });
    }
  });
  return units;
}

/** The files that have a size or an MD5. */
export const sourceRecords = (sections: LineSections): SourceRecord[] =>
  lineUnits(sections).flatMap(({ files }) => files.flatMap((file) => (file?.size || file?.md5 ? file : [])));

function readHeader(unit: Cursor, version: number, offsetBytes: number, sections: LineSections) {
  if (version === 5) unit.skip(2);
  const programAt = unit.integer(offsetBytes) + unit.at;
  const instructionBytes = unit.integer(1);
  unit.skip(version >= 4 ? 2 : 1);
  const lineBase = unit.bytes(1).readInt8();
  const lineRange = unit.integer(1);
  const operands = unit.bytes(Math.max(0, unit.integer(1) - 1));
  const files = version === 5 ? describedFiles(unit, offsetBytes, sections) : [undefined, ...fixedFiles(unit)];
  const namesAt = programAt - unit.at === 4 ? unit.integer(4) : 0;
  unit.skip(Math.max(0, programAt - unit.at));
  return { files, instructionBytes, lineBase, lineRange, operands, namesAt, program: unit.rest() };
}

/** A part that is absolute replaces those before it. */
const joined = (...parts: (string | undefined)[]) =>
  parts.reduce<string>(
    (path, part = '') => (part.startsWith('/') ? posix.normalize(part) : posix.join(path, part)),
    '',
  );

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
