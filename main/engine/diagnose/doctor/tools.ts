import { posix } from 'node:path';
import { MiError } from '../../../../gdbmi/client';
import { type Problem, toProblem } from '../../../../protocol/errors';
import type { DebuggerProcess } from '../../backends/cuda-gdb/debugger-process';
import { findDebuggers, findTool, startDebugger } from '../../backends/cuda-gdb/find-debugger';
import type { Host } from '../../hosts/host';

export interface DebuggerTrial {
  path: string;
  version?: string;
  /** What had to be changed to make it start. */
  workaround?: 'python-variables' | 'minimal';
  problem?: Problem;
  /** What cuda-gdb said when it could not run a trivial program. */
  cannotTrace?: string;
}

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
const TRIAL_MS = 20_000;
const DEAF = { onRecord() {}, onTraffic() {}, onUnresponsive() {} };

/** Starts every cuda-gdb, or the chosen one, the way that a session would. */
export async function tryTools(host: Host, root: string, chosen: string | undefined): Promise<Tools> {
  const paths = chosen ? [chosen] : (await findDebuggers(host, root)).slice(0, MAX_DEBUGGERS);
  const debuggers = await Promise.all(paths.map((path) => tryDebugger(host, root, path)));
  const used = debuggers.find(({ version }) => version)?.path;
  const { env } = await host.context();
  // cuda-gdb looks on PATH and beside itself, and nowhere else.
  const reachable = [...(env.PATH ?? '').split(':'), ...(used ? [posix.dirname(used)] : [])];
  const helper = async (name: string) => {
    const found = await Promise.all(reachable.map((folder) => host.stat(`${folder}/${name}`)));
    const folder = reachable.find((_, at) => found[at]);
    return folder && `${folder}/${name}`;
  };
  const [cuobjdump, nvdisasm, [sanitizer], scratch] = await Promise.all([
    helper('cuobjdump'),
    helper('nvdisasm'),
    findTool(host, root, 'compute-sanitizer'),
    host.scratch().catch(() => ''),
  ]);
  const usable = !env.TMPDIR || posix.resolve(env.TMPDIR) === posix.dirname(scratch);
  return { debuggers, cuobjdump, nvdisasm, sanitizer, badTemporaryFolder: usable ? undefined : env.TMPDIR };
}

async function tryDebugger(host: Host, root: string, path: string): Promise<DebuggerTrial> {
  try {
    const started = await startDebugger(host, { path, root, args: [], greetingMs: TRIAL_MS }, DEAF);
    const withoutPython = 'PYTHONHOME' in started.programEnv ? 'python-variables' : undefined;
    const workaround = started.path === path ? withoutPython : 'minimal';
    return { path, version: started.version, workaround, cannotTrace: await tryTracing(started.process) };
  } catch (error) {
    return { path, problem: toProblem(error) };
  }
}

/** A container can forbid ptrace in ways that no file shows. Ends the debugger. */
async function tryTracing(process: DebuggerProcess): Promise<string | undefined> {
  const timer = setTimeout(() => process.kill(), TRIAL_MS);
  try {
    await process.send('-file-exec-file /bin/true');
    return await process.send('-exec-run').then(
      () => undefined,
      (error) => toProblem(error).message,
    );
  } catch (error) {
    if (error instanceof MiError) return undefined;
    throw error;
  } finally {
    process.send('-gdb-exit').catch(() => {});
    await process.gone;
    clearTimeout(timer);
  }
}
