import { WarplensError } from '../../../protocol/errors';
import type { Host } from '../hosts/host';

const DESCRIPTIONS = {
  missing: 'missing',
  folder: 'a folder',
  special: 'a device or a pipe',
  empty: 'an empty file',
  gzip: 'a gzip file',
  packed: 'packed with xz, zstd, bzip2 or zip',
  'gpu-dump': 'a GPU core dump',
  'cpu-core': 'a CPU core file',
  cubin: 'compiled GPU code (a cubin)',
  program: 'a program',
  object: 'an object file',
  script: 'a script',
  other: 'a file of another kind',
} as const;

export type FileKind = keyof typeof DESCRIPTIONS;

export const describeFile = (kind: FileKind) => DESCRIPTIONS[kind];

const PACKED = ['fd377a585a', '28b52ffd', '425a68', '504b0304'];
const EM_CUDA = 190;
const ET_RELOCATABLE = 1;
const ET_CORE = 4;

/** By content, never by name. */
export async function identifyFile(host: Host, path: string): Promise<FileKind> {
  const info = await host.stat(path);
  if (!info) return 'missing';
  if (info.kind !== 'file') return info.kind === 'folder' ? 'folder' : 'special';
  return identifyHeader(await host.read(path, 0, 64));
}

export async function requireKind(host: Host, path: string, wanted: FileKind, remedy: string): Promise<void> {
  const kind = await identifyFile(host, path);
  if (kind === 'missing') throw new WarplensError('not-found', `${path} does not exist on ${host.label}.`, remedy);
  if (kind !== wanted)
    throw new WarplensError('bad-input', `${path} is ${describeFile(kind)}, not ${describeFile(wanted)}.`, remedy);
}

export function identifyHeader(bytes: Uint8Array): FileKind {
  const header = Buffer.from(bytes.subarray(0, 64));
  const magic = header.toString('hex', 0, 6);
  if (header.length === 0) return 'empty';
  if (magic.startsWith('1f8b')) return 'gzip';
  if (PACKED.some((start) => magic.startsWith(start))) return 'packed';
  if (magic.startsWith('2321')) return 'script';
  if (!magic.startsWith('7f454c46') || header.length < 20) return 'other';
  const type = header.readUInt16LE(16);
  if (header.readUInt16LE(18) === EM_CUDA) return type === ET_CORE ? 'gpu-dump' : 'cubin';
  if (type === ET_CORE) return 'cpu-core';
  return type === ET_RELOCATABLE ? 'object' : 'program';
}
