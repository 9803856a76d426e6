import type { Host } from './hosts/host';

export interface ElfSection {
  offset: number;
  size: number;
  compressed: boolean;
}

const SHF_COMPRESSED = 0x800;
const MAX_NAMES_BYTES = 2 ** 22;

/** The sections of a program, a library or a cubin, by name. Undefined if it is no 64-bit little-endian ELF file. */
export async function elfSections(host: Host, path: string): Promise<Map<string, ElfSection> | undefined> {
  const read = async (offset: number, length: number) => Buffer.from(await host.read(path, offset, length));
  const head = await read(0, 64);
  if (head.length < 64 || head.toString('hex', 0, 6) !== '7f454c460201') return undefined;
  const position = (bytes: Buffer, at: number) => Number(BigInt.asUintN(48, bytes.readBigUInt64LE(at)));
  const table = await read(position(head, 40), head.readUInt16LE(60) * 64);
  const rows = Array.from({ length: Math.floor(table.length / 64) }, (_, row) => ({
    name: table.readUInt32LE(row * 64),
    compressed: (table.readUInt32LE(row * 64 + 8) & SHF_COMPRESSED) !== 0,
    offset: position(table, row * 64 + 24),
    size: position(table, row * 64 + 32),
  }));
  const strings = rows[head.readUInt16LE(62)];
  if (!strings) return undefined;
  const names = await read(strings.offset, Math.min(strings.size, MAX_NAMES_BYTES));
  return new Map(rows.map(({ name, ...row }) => [names.toString('latin1', name, names.indexOf(0, name)), row]));
}
