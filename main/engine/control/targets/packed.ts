import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import xz from 'xz-decompress';
import { ZSTDDecoder } from 'zstddec/stream';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import type { Host } from '../../hosts/host';
import { runScript } from '../../hosts/run';
import type { FileKind } from '../../workspace/file-kind';

type Decoder = (packed: AsyncGenerator<Uint8Array>) => AsyncIterable<Uint8Array>;

/** The host's own program spares a trip over the network. Containers often lack xz and zstd, so Warplens has both. */
const PACKINGS: Record<'gzip' | 'xz' | 'zstd', { options: string; decode?: Decoder }> = {
  gzip: { options: '-dc' },
  xz: { options: '-dc', decode: unxz },
  zstd: { options: '-dc --long=31', decode: unzstd },
};

export type Packing = keyof typeof PACKINGS;

export const isPacking = (kind: FileKind): kind is Packing => kind in PACKINGS;

const NO_PROGRAM = 127;
const UNPACK = `command -v "$1" > /dev/null || exit ${NO_PROGRAM}; "$1" $2 < "$3" | head -c "$5" > "$4"`;
const TIMEOUT_MS = 3_600_000;
const READ_BYTES = 2 ** 20;
const WRITE_BYTES = 2 ** 23;
const MAX_EMPTY_PIECES = 10_000;

export interface Unpacked {
  path: string;
  size: number;
  /** Why the content ends early. What came before is in the file. */
  damage?: string;
}

/** Unpacks at most `limit` bytes into the host's scratch folder, in place of what was unpacked there before. */
export async function unpack(host: Host, source: string, packing: Packing, limit: number): Promise<Unpacked> {
  const { options, decode } = PACKINGS[packing];
  const path = `${await host.scratch()}/unpacked`;
  const args = [packing, options, source, path, String(limit)];
  const { code, stderr } = await runScript(host, UNPACK, args, { timeoutMs: TIMEOUT_MS });
  let damage = code === 0 ? stderr.trim() : stderr.trim() || `${packing} did not run to its end.`;
  if (code === NO_PROGRAM && decode) damage = await store(host, path, decode(readWhole(host, source)), limit);
  const size = (await host.stat(path))?.size ?? 0;
  // A program that is stopped at the limit may complain of its pipe.
  return { path, size, damage: (size < limit && damage) || undefined };
}

export const cannotUnpack = (path: string, damage: string) =>
  new WarplensError(
    'bad-input',
    `${path} could not be unpacked.`,
    'Check that it was copied whole, and that TMPDIR has room.',
    damage,
  );

export async function* readWhole(host: Host, path: string): AsyncGenerator<Uint8Array> {
  for (let offset = 0, length = READ_BYTES; length === READ_BYTES; offset += length) {
    const bytes = await host.read(path, offset, READ_BYTES);
    length = bytes.length;
    if (length > 0) yield bytes;
  }
}

/** Gives the damage, if any. The bytes travel to the host in gzip, which every host has. */
async function store(host: Host, path: string, pieces: AsyncIterable<Uint8Array>, limit: number): Promise<string> {
  let held: Uint8Array[] = [];
  let [received, stored] = [0, 0];
  const append = async () => {
    await host.write(`${path}.gz`, gzipSync(Buffer.concat(held), { level: 1 }));
    const { code, stderr } = await runScript(host, 'gzip -dc < "$1.gz" >> "$1"', [path]);
    if (code !== 0) throw cannotUnpack(path, stderr.trim());
    [held, stored] = [[], received];
  };
  let damage = '';
  await host.write(path, '');
  try {
    for await (const piece of pieces) {
      held.push(piece.subarray(0, limit - received));
      received += piece.length;
      if (received >= limit) break;
      if (received - stored >= WRITE_BYTES) await append();
    }
  } catch (error) {
    if (error instanceof WarplensError) throw error;
    damage = toProblem(error).message;
  }
  await append();
  return damage;
}

function unxz(packed: AsyncGenerator<Uint8Array>): AsyncIterable<Uint8Array> {
  return new xz.XzReadableStream(Readable.toWeb(Readable.from(packed, { highWaterMark: 1 })));
}

/** The decoder takes its input without waiting, at most one piece for each that it gives, so one is kept ready. */
async function* unzstd(packed: AsyncGenerator<Uint8Array>): AsyncGenerator<Uint8Array> {
  const decoder = new ZSTDDecoder();
  await decoder.init();
  const ready: Uint8Array[] = [];
  function* input() {
    for (let piece = ready.pop(); piece; piece = ready.pop()) yield piece;
  }
  const output = decoder.decodeStreaming(input());
  // At damage it gives empty pieces for ever.
  for (let empty = 0; empty < MAX_EMPTY_PIECES; ) {
    const next = ready.length === 0 && (await packed.next());
    if (next && !next.done) ready.push(next.value);
    const { done, value } = output.next();
    if (done) return;
    empty = value.length > 0 ? 0 : empty + 1;
    yield value;
  }
  throw new Error('The zstd data are damaged.');
}
