import type { Command, Host, ProcessExit } from './host';

export interface RunOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Output past this is dropped, and the process ended. */
  maxBytes?: number;
  /** For its standard input. */
  input?: string;
}

export interface RunResult extends ProcessExit {
  stdout: string;
  stderr: string;
  timedOut: boolean;
}

/** Runs a command to its end. Failure is a result, not an error; only cancelling and a lost connection throw. */
export async function run(host: Host, command: Command, options: RunOptions = {}): Promise<RunResult> {
  const { timeoutMs = 30_000, maxBytes = 64 * 2 ** 20, signal } = options;
  signal?.throwIfAborted();
  const child = host.spawn(command);
  child.stdin.end(options.input ?? '');
  let bytes = 0;
  const collect = (stream: NodeJS.ReadableStream) => {
    const chunks: Buffer[] = [];
    stream.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= maxBytes) chunks.push(chunk);
      else child.kill();
    });
    return () => Buffer.concat(chunks).toString();
  };
  const stdout = collect(child.stdout);
  const stderr = collect(child.stderr);
  let timedOut = false;
  const kill = () => child.kill();
  const timer = setTimeout(() => {
    timedOut = true;
    kill();
  }, timeoutMs);
  signal?.addEventListener('abort', kill);
  const exit = await child.exited;
  clearTimeout(timer);
  signal?.removeEventListener('abort', kill);
  signal?.throwIfAborted();
  if (exit.error) throw exit.error;
  return { ...exit, stdout: stdout(), stderr: stderr(), timedOut };
}

/** Runs a fixed `sh` script. Text from the user goes in `args`, which the script sees as "$1" and on. */
export const runScript = (host: Host, script: string, args: string[] = [], options: RunOptions = {}) =>
  run(host, { program: '/bin/sh', args: ['-c', script, 'sh', ...args] }, options);
