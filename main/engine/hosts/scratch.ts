import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { WarplensError } from '../../../protocol/errors';

/** cuda-gdb takes the paths of dumps and of `dump binary` unquoted, so they must be this plain. */
export const isPlainPath = (path: string) => /^\/[\w./+-]*$/.test(path);

export async function makeScratchFolder(preferred: string | undefined): Promise<string> {
  const parents = [preferred ?? '', '/tmp', '/var/tmp', '/dev/shm'].filter(isPlainPath);
  for (const parent of parents) {
    const folder = await mkdtemp(join(parent, 'warplens-')).catch(() => undefined);
    if (folder) return folder;
  }
  throw new WarplensError(
    'storage',
    `No temporary folder can be made in ${parents.join(', ')}.`,
    'Free some space, or set TMPDIR to a writable folder whose path has no spaces.',
  );
}
