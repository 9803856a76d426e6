import type { Host } from './host';

/** A small file about a process; empty if it cannot be read. */
export async function procFile(host: Host, pid: number | 'self' | undefined, name: string): Promise<string> {
  const bytes = pid && (await host.read(`/proc/${pid}/${name}`, 0, 8192).catch(() => undefined));
  return Buffer.from(bytes || []).toString();
}

export const statusField = (status: string, name: string) => new RegExp(`^${name}:\\s*(\\S+)`, 'm').exec(status)?.[1];

export const hasExited = (status: string) => (statusField(status, 'State') ?? 'Z') === 'Z';

/** Whether a process is running under another. An id that was noted earlier may be a stranger's by now. */
export async function runsUnder(host: Host, pid: number, ancestor: number): Promise<boolean> {
  const seen = new Set<number>();
  for (let at = pid; at > 1 && !seen.has(at); ) {
    seen.add(at);
    const status = await procFile(host, at, 'status');
    // Its first thread may have ended before the others.
    if (hasExited(status) && Number(statusField(status, 'Threads') ?? 0) < 2) return false;
    at = Number(statusField(status, 'PPid'));
    if (at === ancestor) return true;
  }
  return false;
}
