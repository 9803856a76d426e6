import type { FileUse } from '../../../protocol/start';
import type { TargetInput } from '../../../protocol/target';
import { isPacking, unpack } from '../control/targets/packed';
import { MAX_LOG_BYTES } from '../diagnose/sanitizer/log';
import { isSanitizerLog } from '../diagnose/sanitizer/saved-log';
import type { Host } from '../hosts/host';
import { pathResolver } from '../hosts/paths';
import { identifyFile, identifyHeader } from '../workspace/file-kind';

const HEAD_BYTES = 2 ** 16;

/** How a file is opened, by its content. One that Warplens cannot use goes where it is best explained. */
export async function recogniseFile(host: Host, name: string): Promise<{ use: FileUse; path: string }> {
  const path = (await pathResolver(host))(name);
  const kind = await identifyFile(host, path);
  if (kind === 'missing')
    return /\.(nvcudmp|gz|xz|zst|wltrace|xml|log|txt)$/.test(name)
      ? { use: 'dump', path }
      : { use: 'launch', path: name };
  // A Python script has no mark of its own.
  if (['program', 'script', 'object'].includes(kind) || (kind === 'other' && name.endsWith('.py')))
    return { use: 'launch', path };
  if (kind === 'folder') return { use: 'run', path };
  if (kind === 'trace') return { use: 'trace', path };
  if (!isPacking(kind) && !['other', 'archive', 'npy', 'npz', 'safetensors'].includes(kind))
    return { use: 'dump', path };

  const content = async (length: number) =>
    host.read(isPacking(kind) ? (await unpack(host, path, kind, length)).path : path, 0, length);
  const head = await content(HEAD_BYTES);
  const inner = identifyHeader(head);
  if (inner === 'trace') return { use: 'trace', path };
  if (!isPacking(kind) && ['npy', 'npz', 'safetensors'].includes(inner)) return { use: 'reference', path };
  // In a job's output, the tool's first line may come after any amount of other text.
  const isLongText = head.length === HEAD_BYTES && !head.includes(0);
  const isLog =
    inner === 'other' && (isSanitizerLog(head) || (isLongText && isSanitizerLog(await content(MAX_LOG_BYTES))));
  return { use: isLog ? 'sanitizer-log' : 'dump', path };
}

export const demoTarget = (root: string): TargetInput => ({
  kind: 'dump',
  path: `${root}/assets/demo/frozen.nvcudmp.gz`,
});
