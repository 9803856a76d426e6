import { randomBytes } from 'node:crypto';
import { open, rename, rm, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { consoleCommand } from '../../../../gdbmi/commands';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import type { Host } from '../../hosts/host';
import type { Stop } from '../../stop';

const COPY_BYTES = 8 * 2 ** 20;

/** Writes beside `path` and renames, so that a failure leaves an earlier file whole. */
export async function saveGpuDump(stop: Stop, path: string, signal: AbortSignal): Promise<void> {
  const { host, state } = stop.session;
  if (!state.abilities.live) throw new WarplensError('unsupported', 'This is a dump already.', 'Copy its file.');
  const partial = join(dirname(path), `.warplens-${randomBytes(4).toString('hex')}.nvcudmp`);
  const link = `${await host.scratch()}/saving`;
  // gcore takes no quoted name, and a dump may be too large for the scratch folder, so here it writes through a link.
  const written = host.local ? `${link}/${basename(partial)}` : link;
  try {
    if (host.local) await symlink(dirname(path), link);
    const { output } = await stop.exclusive((tx) =>
      tx.send(consoleCommand(`gcore --no-cpu --cuda-core-file ${written}`)),
    );
    // A failure is only a warning.
    if (!(await host.stat(written))?.size) throw new Error(output.trim() || 'cuda-gdb wrote no file.');
    if (!host.local) await download(host, written, partial, signal);
    await rename(partial, path);
  } catch (error) {
    signal.throwIfAborted();
    throw new WarplensError(
      'storage',
      `The dump could not be saved as ${path}.`,
      'It takes cuda-gdb 12.9 or later, a kernel on the GPU, and room for all device memory in use.',
      toProblem(error).message,
    );
  } finally {
    await Promise.all([rm(partial, { force: true }), host.local ? rm(link, { force: true }) : host.remove(link)]);
  }
}

async function download(host: Host, from: string, to: string, signal: AbortSignal): Promise<void> {
  const file = await open(to, 'wx');
  try {
    for (let offset = 0, length = COPY_BYTES; length === COPY_BYTES; offset += length) {
      signal.throwIfAborted();
      const bytes = await host.read(from, offset, COPY_BYTES);
      await file.appendFile(bytes);
      length = bytes.length;
    }
  } finally {
    await file.close();
  }
}
