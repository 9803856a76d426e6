import { posix } from 'node:path';
import type { Host } from './host';

/** A path typed into the window, or meant for another machine, has met no shell. */
export const expandHome = (path: string, env: Record<string, string>) =>
  path.replace(/^~(?=\/|$)/, (tilde) => env.HOME ?? tilde);

/** Makes the user's paths absolute on a host. */
export async function pathResolver(host: Host): Promise<(path: string) => string> {
  const { cwd, env } = await host.context();
  return (path) => posix.resolve(cwd, expandHome(path, env));
}
