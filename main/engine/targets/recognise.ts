import type { TargetInput } from '../../../protocol/target';
import type { Host } from '../hosts/host';
import { pathResolver } from '../hosts/paths';
import { identifyFile } from './file-kind';

/** Whatever is neither a program nor a dump goes to the driver that best explains what it is. */
export async function targetForFile(host: Host, path: string): Promise<TargetInput> {
  const absolute = (await pathResolver(host))(path);
  const kind = await identifyFile(host, absolute);
  if (kind === 'missing' && !/\.(nvcudmp|gz)$/.test(path)) return { kind: 'launch', program: path };
  // A Python script has no mark of its own.
  return ['program', 'script', 'object'].includes(kind) || (kind === 'other' && path.endsWith('.py'))
    ? { kind: 'launch', program: absolute }
    : { kind: 'dump', path: absolute };
}

export const demoTarget = (root: string): TargetInput => ({
  kind: 'dump',
  path: `${root}/assets/demo/frozen.nvcudmp.gz`,
});
