import { WarplensError } from '../../../../protocol/errors';
import type { DumpFile } from '../../backends/dump/file';
import { MAX_SECTIONS, readSections, SECTION_HEADER_BYTES } from '../../backends/dump/sections';
import type { Host } from '../../hosts/host';
import { doesNotExist, isPlainPath } from '../../hosts/paths';
import { runScript } from '../../hosts/run';
import { describeFile, type FileKind, identifyFile, identifyHeader } from '../../workspace/file-kind';
import { cannotUnpack, isPacking, type Packing, unpack } from './packed';

/** Real dumps pack 10 to 50 times, and memory full of zeros about 1,000 times. */
const MAX_UNPACKED_BYTES = 2 ** 38;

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

export const fileOn = async (host: Host, path: string, name = path) => ({
  name,
  path,
  size: (await host.stat(path))?.size ?? 0,
  read: (offset: number, length: number) => host.read(path, offset, length),
});

/** Gives a path that cuda-gdb can open safely: unpacked, whole, and needing no quotes. */
export async function prepareDump(host: Host, path: string): Promise<string> {
  const file = await openDumpFile(host, path);
  await readSections(file);
  return plainPath(host, file.path, 'dump.nvcudmp');
}

/** The dump, unpacked. Any other file is refused. */
export async function openDumpFile(host: Host, path: string): Promise<DumpFile & { path: string }> {
  const kind = await identifyFile(host, path);
  if (kind === 'missing') throw doesNotExist(host, path);
  if (kind !== 'gpu-dump' && !isPacking(kind)) throw notADump(`${path} is`, kind);
  return fileOn(host, isPacking(kind) ? await unpackDump(host, path, kind) : path, path);
}

/** The path itself if it needs no quotes, or else a link to it called `name`. */
export async function plainPath(host: Host, path: string, name: string): Promise<string> {
  if (isPlainPath(path)) return path;
  const link = `${await host.scratch()}/${name}`;
  await runScript(host, 'ln -s "$1" "$2"', [path, link]);
  return link;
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
