import { posix } from 'node:path';
import { WarplensError } from '../../protocol/errors';
import { type DebuggerListener, DebuggerProcess } from './debugger-process';
import type { Host } from './hosts/host';

const OLDEST_SUPPORTED = [12, 4] as const;
/** Attaching happens before the first reply, and reads the symbols of every library. */
const GREETING_MS = 120_000;

const INSTALL =
  "Install the CUDA Toolkit, or conda-forge's cuda-gdb and cuda-cuobjdump, and put cuda-gdb on PATH or name it with --debugger.";

export interface DebuggerRequest {
  /** The user's choice, in place of the search. */
  path?: string;
  /** Where set-up installs a cuda-gdb if the machine has none. */
  root: string;
  args: string[];
}

export interface StartedDebugger {
  process: DebuggerProcess;
  path: string;
  version: string;
  /** The user's values of the variables that were changed for cuda-gdb's sake. The program gets these. */
  programEnv: Record<string, string | null>;
}

/** Every cuda-gdb on the host, in the order of preference: PATH first. */
export async function findDebuggers(host: Host, root: string): Promise<string[]> {
  const { env } = await host.context();
  const toolkits = (await host.list('/usr/local')).filter((name) => name.startsWith('cuda-'));
  const prefixes = [
    env.CUDA_HOME,
    env.CUDA_PATH,
    env.CONDA_PREFIX,
    '/usr/local/cuda',
    '/opt/cuda',
    ...toolkits.sort((a, b) => b.localeCompare(a, 'en', { numeric: true })).map((name) => `/usr/local/${name}`),
    // A cluster's nodes often share the folder with this machine.
    `${root}/.tools/cuda-gdb`,
  ];
  const folders = [...(env.PATH ?? '').split(':'), ...prefixes.map((prefix) => prefix && `${prefix}/bin`)];
  const found = await Promise.all(
    folders.map(async (folder) => {
      const path = `${folder}/cuda-gdb`;
      return { path, real: folder?.startsWith('/') ? await host.realPath(path) : undefined };
    }),
  );
  return found
    .filter(({ real }, at) => real && found.findIndex((other) => other.real === real) === at)
    .map(({ path }) => path);
}

/** Starts the first cuda-gdb that works. If none does, the error holds what each one said. */
export async function startDebugger(
  host: Host,
  request: DebuggerRequest,
  listener: DebuggerListener,
): Promise<StartedDebugger> {
  const paths = request.path ? [request.path] : await findDebuggers(host, request.root);
  if (paths.length === 0) throw new WarplensError('no-debugger', `There is no cuda-gdb on ${host.label}.`, INSTALL);
  if (request.path?.includes('/') && !(await host.stat(request.path))) {
    throw new WarplensError('no-debugger', `The debugger ${request.path} does not exist on ${host.label}.`, INSTALL);
  }
  const failures = new Map<string, WarplensError>();
  for (const path of paths) {
    for (const attempt of await attempts(host, path)) {
      try {
        return await greet(host, attempt, request.args, listener);
      } catch (error) {
        if (!(error instanceof WarplensError) || error.code === 'connection-lost') throw error;
        if (!failures.has(path)) failures.set(path, error);
      }
    }
  }
  const [path, first] = [...failures][0] ?? [];
  if (first?.code === 'no-debugger' && failures.size === 1) throw first;
  const words = [...failures].map(([name, error]) => `${name}: ${error.message}\n${error.detail ?? ''}`.trim());
  throw new WarplensError(
    'no-debugger',
    `${path} does not start.`,
    'Fix what it reports, or choose another cuda-gdb with --debugger.',
    words.join('\n\n'),
  );
}

interface Attempt {
  path: string;
  env: Record<string, string | null>;
}

/** cuda-gdb's embedded Python dies of variables meant for the user's Python; `cuda-gdb-minimal` has no Python. */
async function attempts(host: Host, path: string): Promise<Attempt[]> {
  const { env } = await host.context();
  const list: Attempt[] = [{ path, env: {} }];
  if (env.PYTHONHOME || env.PYTHONPATH) list.push({ path, env: { PYTHONHOME: null, PYTHONPATH: null } });
  if (await host.stat(`${path}-minimal`)) list.push({ path: `${path}-minimal`, env: {} });
  return list;
}

async function greet(
  host: Host,
  attempt: Attempt,
  args: string[],
  listener: DebuggerListener,
): Promise<StartedDebugger> {
  const { env } = await host.context();
  const { path } = attempt;
  // gdb starts the program through $SHELL, and disassembles with the cuobjdump on PATH.
  const changes = {
    ...attempt.env,
    SHELL: '/bin/sh',
    PATH: `${env.PATH ?? '/usr/bin:/bin'}${path.startsWith('/') ? `:${posix.dirname(path)}` : ''}`,
  };
  // The driver in the program finds cuda-gdb through TMPDIR, so both get the one that proved writable.
  const temporary = posix.dirname(await host.scratch());
  const shared: Attempt['env'] = env.TMPDIR && posix.resolve(env.TMPDIR) !== temporary ? { TMPDIR: temporary } : {};
  const child = host.spawn({
    program: path,
    args: ['--interpreter=mi3', '--quiet', '--nx', '-iex', 'set mi-async on', '-iex', 'set confirm off', ...args],
    env: { ...changes, ...shared },
  });
  const process = new DebuggerProcess(child, listener);
  const timer = setTimeout(() => process.kill(), GREETING_MS);
  try {
    const version = checkVersion(path, (await process.send('-gdb-version')).output);
    process.forgetWords();
    // gdb itself sets LINES and COLUMNS for the program.
    const restored = [...Object.keys(changes), 'LINES', 'COLUMNS'].map((name) => [name, env[name] ?? null]);
    return { process, path, version, programEnv: Object.fromEntries(restored) };
  } catch (error) {
    await Promise.race([
      process.send('-gdb-exit').catch(() => {}),
      new Promise((done) => setTimeout(done, 2000).unref()),
    ]);
    process.kill();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

function checkVersion(path: string, banner: string): string {
  const match = /NVIDIA \(R\) (?:cuda-gdb|CUDA Debugger)\s+(\d+)\.(\d+)/i.exec(banner);
  if (!match)
    throw new WarplensError(
      'no-debugger',
      `${path} is not cuda-gdb, so it cannot see the GPU.`,
      INSTALL,
      banner.trim(),
    );
  const [major, minor] = [Number(match[1]), Number(match[2])];
  if (major < OLDEST_SUPPORTED[0] || (major === OLDEST_SUPPORTED[0] && minor < OLDEST_SUPPORTED[1])) {
    const needed = OLDEST_SUPPORTED.join('.');
    throw new WarplensError(
      'no-debugger',
      `${path} is cuda-gdb ${major}.${minor}; Warplens needs ${needed} or later.`,
      INSTALL,
    );
  }
  return `${major}.${minor}`;
}
