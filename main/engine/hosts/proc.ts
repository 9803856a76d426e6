import type { Host } from './host';

/** A small file about a process; empty if it cannot be read. */
export async function procFile(host: Host, pid: number | 'self' | undefined, name: string): Promise<string> {
  const bytes = pid && (await host.read(`/proc/${pid}/${name}`, 0, 8192).catch(() => undefined));
  return Buffer.from(bytes || []).toString();
}

export const statusField = (status: string, name: string) => new RegExp(`^${name}:\\s*(\\S+)`, 'm').exec(status)?.[1];

export const hasExited = (status: string) => (statusField(status, 'State') ?? 'Z') === 'Z';
