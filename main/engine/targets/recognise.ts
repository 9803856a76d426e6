import { posix } from 'node:path';
import type { TargetInput } from '../../../protocol/target';
import type { Host } from '../hosts/host';
import { identifyFile } from './file-kind';

/** Whatever is neither a program nor a dump goes to the driver that best explains what it is. */
export async function targetForFile(host: Host, path: string): Promise<TargetInput> {
  const absolute = posix.resolve((await host.context()).cwd, path);
  const kind = await identifyFile(host, absolute);
  if (kind === 'missing' && !/\.(nvcudmp|gz)$/.test(path)) return { kind: 'launch', program: path };
  return ['program', 'script', 'object'].includes(kind)
    ? { kind: 'launch', program: absolute }
    : { kind: 'dump', path: absolute };
}

export const demoTarget = (root: string): TargetInput => ({
  kind: 'dump',
  path: `${root}/assets/demo/frozen.nvcudmp.gz`,
});
