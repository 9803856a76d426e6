import { WarplensError } from '../../../../protocol/errors';
import type { Host } from '../../hosts/host';
import { runScript } from '../../hosts/run';
import { isPlainPath } from '../../hosts/scratch';
import { describeFile, type FileKind, identifyFile, identifyHeader } from './file-kind';
import { cannotUnpack, isPacking, type Packing, unpack } from './packed';

/** Real dumps pack 10 to 50 times, and memory full of zeros about 1,000 times. */
const MAX_UNPACKED_BYTES = 2 ** 38;
const SECTION_HEADER_BYTES = 64;
const MAX_SECTIONS = 2 ** 23;
/** A full GPU's dump has a million. */
const SECTIONS_PER_READ = 2 ** 16;
const SHT_NOBITS = 8;

const HOW_TO_DUMP = 'Run the program with CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1 to get a GPU dump.';
const HOW_TO_COMPARE = 'Choose it under Compare in the Tensor panel, or give it to warplens tensor --compare.';
const REMEDIES: Partial<Record<FileKind, string>> = {
  folder: 'Choose a dump inside it.',
  program: 'Launch it instead.',
  'cpu-core': `${HOW_TO_DUMP} This file can then be opened beside it, with --core.`,
  archive: 'Unpack it first; gzip, xz and zstd are read directly.',
  trace: 'Give it alone to warplens, warplens report or warplens trace.',
  other: `${HOW_TO_DUMP} The window and warplens report also read saved traces and logs of compute-sanitizer.`,
  npy: HOW_TO_COMPARE,
  npz: HOW_TO_COMPARE,
  safetensors: HOW_TO_COMPARE,
  empty: 'The program may have been killed before the dump was written. Make the dump again.',
};

export interface DumpSection {
  /** Where its name starts in the section of names. */
  nameOffset: number;
  type: number;
  address: bigint;
  offset: number;
  size: number;
}

/** Reads `length` bytes at `offset`, or fewer at the end of the file. */
export type ReadBytes = (offset: number, length: number) => Promise<Uint8Array>;

/** Gives a path that cuda-gdb can open safely: unpacked, whole, and needing no quotes. */
export async function prepareDump(host: Host, path: string): Promise<string> {
  const kind = await identifyFile(host, path);
  if (kind === 'missing')
    throw new WarplensError('not-found', `${path} does not exist on ${host.label}.`, 'Check the path.');
  if (kind !== 'gpu-dump' && !isPacking(kind)) throw notADump(`${path} is`, kind);
  const usable = isPacking(kind) ? await unpackDump(host, path, kind) : path;
  const size = (await host.stat(usable))?.size ?? 0;
  await readSections(
    (offset, length) => host.read(usable, offset, length),
    size,
    path,
    () => false,
  );
  return plainPath(host, usable, 'dump.nvcudmp');
}

/** The path itself if it needs no quotes, or else a link to it called `name`. */
export async function plainPath(host: Host, path: string, name: string): Promise<string> {
  if (isPlainPath(path)) return path;
  const link = `${await host.scratch()}/${name}`;
  await runScript(host, 'ln -s "$1" "$2"', [path, link]);
  return link;
}

/** The sections of the wanted types. Throws if the dump is cut off, which would crash every version of cuda-gdb. */
export async function readSections(
  read: ReadBytes,
  fileSize: number,
  name: string,
  keep: (type: number) => boolean = () => true,
): Promise<{ sections: DumpSection[]; namesIndex: number }> {
  const cutOff = () =>
    new WarplensError(
      'bad-input',
      `${name} is a GPU dump that is cut off or damaged: its contents do not fit its ${fileSize.toLocaleString('en')} bytes.`,
      'If it is still being written or copied, wait. Otherwise check the free space and make the dump again.',
    );
  const readExactly = async (offset: number, length: number) => {
    if (offset + length > fileSize) throw cutOff();
    const bytes = await read(offset, length);
    if (bytes.length < length) throw cutOff();
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  };
  const header = await readExactly(0, 64);
  const tableOffset = Number(header.readBigUInt64LE(40));
  if (tableOffset === 0 || header.readUInt16LE(58) !== SECTION_HEADER_BYTES) throw cutOff();
  // With 65,280 sections or more, the count and the index of the names stand in the first section's header.
  const first = await readExactly(tableOffset, SECTION_HEADER_BYTES);
  const count = header.readUInt16LE(60) || Number(first.readBigUInt64LE(32));
  const namesIndex = header.readUInt16LE(62) === 0xffff ? first.readUInt32LE(40) : header.readUInt16LE(62);
  if (count > MAX_SECTIONS || namesIndex >= count) throw cutOff();
  const sections: DumpSection[] = [];
  for (let from = 0; from < count; from += SECTIONS_PER_READ) {
    const length = Math.min(SECTIONS_PER_READ, count - from) * SECTION_HEADER_BYTES;
    const table = await readExactly(tableOffset + from * SECTION_HEADER_BYTES, length);
    const number = (at: number) => table.readUInt32LE(at) + table.readUInt32LE(at + 4) * 2 ** 32;
    for (let at = 0; at < length; at += SECTION_HEADER_BYTES) {
      const [type, offset, size] = [table.readUInt32LE(at + 4), number(at + 24), number(at + 32)];
      if (from + at > 0 && type !== SHT_NOBITS && offset + size > fileSize) throw cutOff();
      if (keep(type))
        sections.push({
          nameOffset: table.readUInt32LE(at),
          type,
          address: table.readBigUInt64LE(at + 16),
          offset,
          size,
        });
    }
  }
  return { sections, namesIndex };
}

/** The header says where a dump ends, so a stream that goes on for ever is stopped there. */
async function unpackDump(host: Host, path: string, packing: Packing): Promise<string> {
  const start = await unpack(host, path, packing, 64);
  if (start.damage) throw cannotUnpack(path, start.damage);
  const header = Buffer.from(await host.read(start.path, 0, 64));
  const kind = identifyHeader(header);
  if (kind !== 'gpu-dump') throw notADump(`${path} unpacks to`, kind);
  if (header.length < 64) return start.path;
  const limit =
    Number(header.readBigUInt64LE(40)) + (header.readUInt16LE(60) || MAX_SECTIONS) * SECTION_HEADER_BYTES + 2 ** 20;
  const tooLarge = (what: string) =>
    new WarplensError(
      'too-large',
      `${path} unpacks to more than ${what}.`,
      `If it really is a GPU dump, unpack it with ${packing} -d and open that.`,
    );
  if (limit > MAX_UNPACKED_BYTES) throw tooLarge('256 GiB');
  const whole = await unpack(host, path, packing, limit);
  if (whole.size >= limit) throw tooLarge('its own header says it holds');
  if (whole.damage) throw cannotUnpack(path, whole.damage);
  return whole.path;
}

const notADump = (subject: string, kind: FileKind) =>
  new WarplensError(
    'bad-input',
    `${subject} ${describeFile(kind)}, not a GPU core dump.`,
    REMEDIES[kind] ?? HOW_TO_DUMP,
  );
