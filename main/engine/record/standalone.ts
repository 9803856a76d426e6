import { posix } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { targetTitle } from '../../../common/target-names';
import { WarplensError } from '../../../protocol/errors';
import type { ProgramExit } from '../../../protocol/session';
import type { LaunchTarget } from '../../../protocol/target';
import { buildFirst } from '../control/launching/build';
import { warnOfEnvFile } from '../control/launching/env-file-warnings';
import { type ResolvedLaunch, resolveLaunch } from '../control/targets/resolve-launch';
import type { Engine } from '../engine';
import type { Command, Host } from '../hosts/host';
import { runScript } from '../hosts/run';
import { installTracer } from './install';
import { newNotes } from './notes';
import { type DiagnoseLog, readProcesses } from './processes';
import { Trace } from './trace';

export interface StandaloneOptions {
  timing: boolean;
  diagnose: DiagnoseLog;
  signal?: AbortSignal;
  /** Ends the program, but unlike `signal` still gives its trace. */
  interrupt?: AbortSignal;
  /** The program uses Warplens's own input and output. Otherwise its input is empty, and its output only returned. */
  streams?: Pick<Command, 'ownInput' | 'ownOutput'>;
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
  const { signal, interrupt, streams } = options;
  signal?.throwIfAborted();
  const began = performance.now();
  const child = host.spawn({ ...launch, ...streams });
  let output = '';
  for (const stream of ['stdout', 'stderr'] as const) {
    const decoder = new StringDecoder();
    child[stream].on('data', (chunk: Buffer) => {
      output = (output + decoder.write(chunk)).slice(-MAX_OUTPUT_CHARS);
    });
  }
  if (streams?.ownInput === undefined) child.stdin.end();
  const kill = () => child.kill();
  signal?.addEventListener('abort', kill);
  interrupt?.addEventListener('abort', kill);
  if (interrupt?.aborted) kill();
  const { code, signal: killedBy, error } = await child.exited;
  signal?.removeEventListener('abort', kill);
  interrupt?.removeEventListener('abort', kill);
  signal?.throwIfAborted();
  if (error) throw error;
  const exit: ProgramExit = killedBy ? { signal: killedBy } : { exitCode: code };
  return { exit, interrupted: interrupt?.aborted, output, seconds: (performance.now() - began) / 1000 };
}

/** Runs a program with the tracer and without the debugger. */
export function traceStandalone(engine: Engine, target: LaunchTarget, options: StandaloneOptions) {
  const body = async (host: Host) => {
    await buildFirst(host, target, { signal: options.interrupt ?? options.signal });
    await warnOfEnvFile(engine, host, target);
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
    const { exit, interrupted, output, seconds } = await runProgram(host, { ...launch, env }, options);
    const trace = new Trace({ ...newNotes(targetTitle(target), options.timing ? 'timed' : 'plain'), exit });
    if (interrupted) trace.notes.interrupted = true;
    if (await readProcesses(host, tracer.folder, trace, options.diagnose)) return { trace, output, seconds };
    if (exit.exitCode === 126 || exit.exitCode === 127)
      throw new WarplensError('refused', `${launch.program} did not start.`, 'Run it by hand to see why.', output);
    trace.notes.warnings.push('The program made no call to the CUDA driver.');
    return { trace, output, seconds };
  };
  return engine.withHost(target.connection, body, options.signal);
}
