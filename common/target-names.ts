import type { Connection, Target } from '../protocol/target';
import { baseName } from './paths';

export const machineName = (way: Connection) => (way.kind === 'ssh' ? way.host : way.command);

export function targetTitle(described: Target): string {
  if (described.kind === 'attach') return `process ${described.pid}`;
  if (described.kind === 'dump') return baseName(described.path);
  if (described.kind === 'server') return `cuda-gdbserver ${described.address}`;
  return [baseName(described.program), ...described.args].join(' ');
}

/** Two targets with one identity are one entry among the recent ones. An entry of a launch.json outlasts its edits. */
export function targetIdentity(described: Target): string {
  const { name, folder, connection: place } = described.configuration ?? {};
  return JSON.stringify(folder ? [name, folder, place, described.connection] : described);
}
