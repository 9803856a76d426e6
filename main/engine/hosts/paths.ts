import { mkdtemp } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { WarplensError } from '../../../protocol/errors';
import type { FileInfo, Host } from './host';

/** A path typed into the window, or meant for another machine, has met no shell. */
export const expandHome = (path: string, env: Record<string, string>) =>
  path.replace(/^~(?=\/|$)/, (tilde) => env.HOME ?? tilde);

/** Makes the user's paths absolute on a host. */
export async function pathResolver(host: Host): Promise<(path: string) => string> {
  const { cwd, env } = await host.context();
  return (path) => posix.resolve(cwd, expandHome(path, env));
}

export const doesNotExist = (host: Host, what: string, remedy = 'Check the path.') =>
  new WarplensError('not-found', `${what} does not exist on ${host.label}.`, remedy);

/** Makes a folder's path absolute. `what` names it, should it not exist. */
export async function requireFolder(host: Host, path: string, what: string): Promise<string> {
  const folder = (await pathResolver(host))(path);
  if ((await host.stat(folder))?.kind === 'folder') return folder;
  throw doesNotExist(host, `${what} ${folder}`, 'Choose another folder.');
}

export interface FoundFile {
  host: Host;
  path: string;
  info: FileInfo;
}

export async function filesAmong(host: Host, paths: string[]): Promise<FoundFile[]> {
  const infos = await Promise.all(paths.map((path) => host.stat(path)));
  return paths.flatMap((path, at) => (infos[at]?.kind === 'file' ? { host, path, info: infos[at] } : []));
}

export const firstFile = async (host: Host, paths: string[]) => (await filesAmong(host, paths)).at(0)?.path;

export function findOnPath(host: Host, name: string, path: string | null | undefined): Promise<string | undefined> {
  const paths = (path ?? '').split(':').flatMap((folder) => (folder.startsWith('/') ? posix.join(folder, name) : []));
  return firstFile(host, paths);
}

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
