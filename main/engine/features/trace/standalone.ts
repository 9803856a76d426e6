import { posix } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { WarplensError } from '../../../../protocol/errors';
import type { ProgramExit } from '../../../../protocol/session';
import { type LaunchTarget, targetTitle } from '../../../../protocol/target';
import { counted } from '../../../../protocol/trace';
import type { Engine } from '../../engine';
import type { Host } from '../../hosts/host';
import { runScript } from '../../hosts/run';
import { type ResolvedLaunch, resolveLaunch } from '../../targets/resolve-launch';
import { buildFirst } from '../launching/build';
import { installTracer } from './install';
import { catchUp, readHeader } from './log-file';
import { newNotes } from './notes';
import { resolveSymbols } from './symbols';
import { Trace } from './trace';

export interface StandaloneOptions {
  timing: boolean;
  signal?: AbortSignal;
  /** Ends the program, but unlike `signal` still gives its trace. */
  interrupt?: AbortSignal;
  /** Without one, the program reads an empty input. */
  input?: NodeJS.ReadableStream;
  onOutput?(chunk: Buffer, stream: 'stdout' | 'stderr'): void;
}

const MAX_OUTPUT_CHARS = 64 * 1024;

/** The toolkit that built or debugs the program first, then the usual places. */
const FIND_CUPTI = `for tool in "$1" nvcc cuda-gdb; do
  found=$(command -v "$tool") && set -- "$@" "$(dirname "$(readlink -f "$found")")/.."
done
shift
for root in "$CUDA_HOME" "$CUDA_PATH" "$@" "$CONDA_PREFIX" /usr/local/cuda /opt/cuda; do
  [ -n "$root" ] && for folder in lib64 extras/CUPTI/lib64 lib targets/x86_64-linux/lib; do
    for library in "$root/$folder"/libcupti.so*; do [ -f "$library" ] && echo "$library"; done
  done
done`;
const CUPTI_ON_SEARCH_PATH = ['libcupti.so', 'libcupti.so.13', 'libcupti.so.12'];

async function cuptiCandidates(host: Host, target: LaunchTarget, launch: ResolvedLaunch): Promise<string> {
  const { stdout } = await runScript(host, FIND_CUPTI, [target.debugger ?? 'cuda-gdb']);
  const inToolkits = stdout
    .split('\n')
    .filter(Boolean)
    .map((path) => posix.normalize(path));
  // A folder that the user has put on the program's search path is a choice.
  const order = launch.env.LD_LIBRARY_PATH ? [CUPTI_ON_SEARCH_PATH, inToolkits] : [inToolkits, CUPTI_ON_SEARCH_PATH];
  return [...new Set(order.flat())].slice(0, 24).join(':');
}

async function runProgram(host: Host, launch: ResolvedLaunch, options: StandaloneOptions) {
  const { signal, interrupt, input, onOutput } = options;
  signal?.throwIfAborted();
  const began = performance.now();
  const child = host.spawn(launch);
  let output = '';
  for (const stream of ['stdout', 'stderr'] as const) {
    const decoder = new StringDecoder();
    child[stream].on('data', (chunk: Buffer) => {
      output = (output + decoder.write(chunk)).slice(-MAX_OUTPUT_CHARS);
      onOutput?.(chunk, stream);
    });
  }
  if (input) input.pipe(child.stdin);
  else child.stdin.end();
  const kill = () => child.kill();
  signal?.addEventListener('abort', kill);
  interrupt?.addEventListener('abort', kill);
  if (interrupt?.aborted) kill();
  const { code, signal: killedBy, error } = await child.exited;
  signal?.removeEventListener('abort', kill);
  input?.unpipe(child.stdin);
  signal?.throwIfAborted();
  if (error) throw error;
  const exit: ProgramExit = killedBy ? { signal: killedBy } : { exitCode: code };
  return { exit, output, seconds: (performance.now() - began) / 1000 };
}

/** Of all the processes that called the driver, the log of the busiest. */
async function readBusiest(host: Host, folder: string, trace: Trace): Promise<boolean> {
  const paths = (await host.list(folder)).filter((name) => /^\d+$/.test(name)).map((name) => `${folder}/${name}`);
  const logs = await Promise.all(paths.map(async (path) => ({ path, header: await readHeader(host, path) })));
  const [busiest, ...others] = logs.sort((a, b) => (b.header?.recordBytes ?? 0) - (a.header?.recordBytes ?? 0));
  if (others.length > 0)
    trace.notes.warnings.push(
      `This is process ${busiest?.header?.pid}, the busiest. ${counted(others.length, 'other process', 'other processes')} called the driver too.`,
    );
  return busiest !== undefined && catchUp(host, busiest.path, trace);
}

/** Runs a program with the tracer and without the debugger. */
export function traceStandalone(engine: Engine, target: LaunchTarget, options: StandaloneOptions) {
  const body = async (host: Host) => {
    await buildFirst(host, target);
    const launch = await resolveLaunch(host, target);
    const info = await host.stat(launch.program);
    if (info?.kind !== 'file' || !info.executable)
      throw new WarplensError(
        'bad-input',
        `${launch.program} is not executable.`,
        'Name a program, or a script’s interpreter.',
      );
    const tracer = await installTracer(host, engine.options.root, launch);
    if (typeof tracer === 'string')
      throw new WarplensError('unsupported', `${tracer}.`, 'The debugger lists launches without the tracer.');
    const env = { ...launch.env, ...tracer.env };
    if (options.timing) env.WARPLENS_TRACE_CUPTI = await cuptiCandidates(host, target, launch);
    const { exit, output, seconds } = await runProgram(host, { ...launch, env }, options);
    const trace = new Trace({ ...newNotes(targetTitle(target), options.timing ? 'timed' : 'plain'), exit });
    if (await readBusiest(host, tracer.folder, trace)) await resolveSymbols(host, trace);
    else if (exit.exitCode === 126 || exit.exitCode === 127)
      throw new WarplensError('refused', `${launch.program} did not start.`, 'Run it by hand to see why.', output);
    else trace.notes.warnings.push('The program made no call to the CUDA driver.');
    if (options.timing && exit.signal && trace.calls > 0)
      trace.notes.warnings.push(`The program was ended by ${exit.signal}, so its last GPU times are missing.`);
    return { trace, output, seconds };
  };
  return engine.withHost(target.connection, body, options.signal);
}
