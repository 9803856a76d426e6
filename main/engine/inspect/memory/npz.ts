import type { FileHandle } from 'node:fs/promises';
import { PassThrough } from 'node:stream';
import { crc32 } from 'node:zlib';
import { type Entry, openPromise, type ZipFile } from 'yauzl';
import { ZipFile as ZipWriter } from 'yazl';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import { MAX_JOB_BYTES } from '../../../../protocol/memory';
import { type ArrayFile, MAX_HEADER_BYTES, parseNpyHeader, type StoredArray } from './npy';

const SAVE_AGAIN = 'Save it again with numpy.savez.';

async function withZip<T>(path: string, body: (zip: ZipFile) => Promise<T>): Promise<T> {
  let zip: ZipFile | undefined;
  try {
    zip = await openPromise(path, { autoClose: false });
    return await body(zip);
  } catch (error) {
    throw new WarplensError('bad-input', `${path} is cut off or damaged.`, SAVE_AGAIN, toProblem(error).message);
  } finally {
    zip?.close();
  }
}

/** The first `length` bytes. All of an entry is checked against its CRC. */
const readEntry = (path: string, entry: Entry, length: number) =>
  withZip(path, async (zip) => {
    const bytes = Buffer.alloc(Math.min(length, entry.uncompressedSize));
    let [filled, crc] = [0, 0];
    for await (const piece of await zip.openReadStreamPromise(entry)) {
      filled += piece.copy(bytes, filled);
      crc = crc32(piece, crc);
      if (filled === length && length < entry.uncompressedSize) return bytes;
    }
    if (crc !== entry.crc32) throw new Error(`${entry.fileName} does not match its checksum.`);
    return bytes;
  });

/** A deflated entry cannot be read from the middle, so the array is held whole from its first use. */
async function openEntry(path: string, entry: Entry): Promise<StoredArray> {
  const { uncompressedSize: size } = entry;
  const name = `${entry.fileName} in ${path}`;
  if (size > MAX_JOB_BYTES) throw new WarplensError('too-large', `${name} is over 4 GiB.`, 'Save a part of it.');
  let whole: Promise<Buffer> | undefined;
  return {
    header: parseNpyHeader(await readEntry(path, entry, MAX_HEADER_BYTES), size, name),
    async read(offset, length) {
      whole ??= readEntry(path, entry, size);
      return Buffer.from(new Uint8Array((await whole).subarray(offset, offset + length)).buffer);
    },
  };
}

export const npzArrays = (path: string): Promise<ArrayFile> =>
  withZip(path, async (zip) => {
    const arrays: ArrayFile = new Map();
    for await (const entry of zip.eachEntry())
      if (entry.fileName.endsWith('.npy')) arrays.set(entry.fileName.slice(0, -4), () => openEntry(path, entry));
    return arrays;
  });

/** As `numpy.savez` stores one array without a name. `write` gives the bytes of its `.npy` file. */
export async function writeNpz(
  file: FileHandle,
  write: (append: (bytes: Uint8Array) => Promise<void>) => Promise<void>,
): Promise<void> {
  const [zip, entry] = [new ZipWriter(), new PassThrough()];
  zip.addReadStream(entry, 'arr_0.npy', { compress: false, forceZip64Format: true });
  zip.end();
  const append = (bytes: Uint8Array) =>
    new Promise<void>((resolve) => entry.write(Buffer.from(bytes), () => resolve()));
  const store = async () => {
    for await (const piece of zip.outputStream) await file.appendFile(piece);
  };
  await Promise.all([store(), write(append).finally(() => entry.end())]);
}
