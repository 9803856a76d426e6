import { posix } from 'node:path';
import type { Host } from '../hosts/host';
import type { Trace } from './trace';

/**
 * The dump that a process wrote under the user's own settings, since it started at `startedAt`. Only a name with `%p`
 * shows whose it is, and only a regular file is read: the name may be a pipe's.
 */
export async function findOwnDump(
  host: Host,
  trace: Trace,
  pid: number,
  startedAt: number,
): Promise<string | undefined> {
  const { plan } = trace.faults;
  if (plan?.kind !== 'users-own' || !plan.path.includes('%p')) return undefined;
  const { dir, base } = posix.parse(plan.path.replaceAll('%p', String(pid)));
  const literal = base.replace(/[^\w%]/g, '\\$&');
  const pattern = new RegExp(`^${literal.replaceAll('%t', '\\d+').replaceAll('%h', '.+')}$`);
  for (const name of await host.list(dir).catch(() => [])) {
    const info = pattern.test(name) ? await host.stat(`${dir}/${name}`) : undefined;
    if (info?.kind === 'file' && info.modifiedMs >= startedAt) return `${dir}/${name}`;
  }
}
