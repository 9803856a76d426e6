import { posix } from 'node:path';
import { findDebuggers, findTool } from '../../backends/cuda-gdb/find-debugger';
import { type DebuggerTrial, tryDebugger } from '../../backends/cuda-gdb/trial';
import type { Host } from '../../hosts/host';
import { findOnPath } from '../../hosts/paths';

export interface Tools {
  /** In the order of preference. */
  debuggers: DebuggerTrial[];
  cuobjdump?: string;
  nvdisasm?: string;
  sanitizer?: string;
  /** Set when the user's TMPDIR cannot be used. */
  badTemporaryFolder?: string;
}

const MAX_DEBUGGERS = 12;

/** Starts every cuda-gdb, or the chosen one, the way that a session would. */
export async function tryTools(host: Host, root: string, chosen: string | undefined): Promise<Tools> {
  const paths = chosen ? [chosen] : (await findDebuggers(host, root)).slice(0, MAX_DEBUGGERS);
  const debuggers = await Promise.all(paths.map((path) => tryDebugger(host, root, path)));
  const used = debuggers.find(({ version }) => version)?.path;
  const { env } = await host.context();
  // cuda-gdb looks on PATH and beside itself, and nowhere else.
  const reachable = [env.PATH, used && posix.dirname(used)].join(':');
  const helper = (name: string) => findOnPath(host, name, reachable);
  const [cuobjdump, nvdisasm, [sanitizer], scratch] = await Promise.all([
    helper('cuobjdump'),
    helper('nvdisasm'),
    findTool(host, root, 'compute-sanitizer'),
    host.scratch().catch(() => ''),
  ]);
  const usable = !env.TMPDIR || posix.resolve(env.TMPDIR) === posix.dirname(scratch);
  return { debuggers, cuobjdump, nvdisasm, sanitizer, badTemporaryFolder: usable ? undefined : env.TMPDIR };
}
