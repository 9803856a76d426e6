import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { readDump } from '../../main/engine/backends/dump/read-dump';
import { dumpPath, root, temporaryFolder } from './files';

/** Makes cuda-gdb crash as it opens it. */
export const CRASHING_DUMP = 'graph-after-free';

/** The name of every dump that cuda-gdb can open. */
export const DUMPS = [
  'frozen',
  ...readdirSync(join(root, 'test/fixtures/dumps')).map((file) => file.split('.')[0]),
].filter((name) => name !== CRASHING_DUMP);

export const dumpBytes = (name) => gunzipSync(readFileSync(dumpPath(name)));

export const fileOf = (bytes) => ({
  name: 'the dump',
  size: bytes.length,
  read: async (offset, length) => bytes.subarray(offset, offset + length),
});

export const dumpState = (name) => readDump(fileOf(dumpBytes(name)));

/** The cells that hold a thread. */
export const residentCells = ({ stackOf }) => Uint32Array.from(stackOf.keys()).filter((cell) => stackOf[cell] >= 0);

export function unpackedDump(name) {
  const path = join(temporaryFolder(), `${name}.nvcudmp`);
  writeFileSync(path, dumpBytes(name));
  return path;
}
