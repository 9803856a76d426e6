// The files that the user asks for, on the machine that the window or the command runs on.
import { access, constants, type FileHandle, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { WarplensError } from '../../protocol/errors';

/** For a `catch`: turns the system's refusal into a problem that begins with `what`, and passes on any other error. */
export const explainFileError = (what: string) => (error: unknown) => {
  if (!(error instanceof Error && 'syscall' in error)) throw error;
  const cause = error.message.replace(/^\w+: |, \w+( '.*')?$/gs, '');
  throw new WarplensError('storage', `${what}: ${cause}.`, 'Check the path, its permissions and the free space.');
};

/** Refuses a place where `replaceFile` would fail, so that no long run is made in vain. Follows a link. */
export async function writablePlace(path: string): Promise<{ place: string; mode?: number }> {
  const existing = await stat(path).catch(() => undefined);
  // Renaming would put a plain file in the place of a pipe or a device.
  if (existing ? !existing.isFile() : path === '' || path.endsWith('/'))
    throw new WarplensError('bad-input', `${path || 'An empty path'} is not a file.`, 'Name a file.');
  const refuse = explainFileError(`${path} cannot be written`);
  const place = existing ? await realpath(path).catch(refuse) : path;
  await access(`${dirname(place)}/`, constants.W_OK).catch(refuse);
  return { place, mode: existing?.mode };
}

let started = 0;

/** An existing file is replaced only once the new one is whole. */
export async function replaceFile(path: string, write: (file: FileHandle) => Promise<unknown>): Promise<void> {
  const { place, mode } = await writablePlace(path);
  const partial = `${place}.${process.pid}-${++started}.part`;
  try {
    const file = await open(partial, 'w', mode);
    await write(file)
      .then(() => file.sync())
      .finally(() => file.close());
    await rename(partial, place);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => {});
    explainFileError(`${path} cannot be written`)(error);
  }
}

/** For content that is too large to hold whole. */
export const writeInPieces = (path: string, pieces: Iterable<string | Uint8Array>, signal?: AbortSignal) =>
  replaceFile(path, async (file) => {
    for (const piece of pieces) {
      signal?.throwIfAborted();
      await file.appendFile(piece);
    }
  });
