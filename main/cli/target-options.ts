import { type Command, InvalidArgumentError } from 'commander';
import type { Dim3 } from '../../protocol/coordinates';
import { WarplensError } from '../../protocol/errors';
import type { TargetInput } from '../../protocol/target';

/** The options that say what to debug and where, shared by the window and the subcommands. */
export interface TargetOptions {
  pid?: number;
  debugger?: string;
  source?: string[];
  ssh?: string;
  via?: string;
  cwd?: string;
  env?: string[];
  envFile?: string;
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export function parsePositiveInteger(value: string): number {
  if (!/^[1-9]\d{0,14}$/.test(value)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(value);
}

/** Reads X, X,Y or X,Y,Z. */
export function parseDim3(value: string): Dim3 {
  const parts = value.replace(/^\(|\)$/g, '').split(',');
  if (parts.length > 3 || !parts.every((part) => /^\s*\d+\s*$/.test(part)))
    throw new InvalidArgumentError('Give X,Y,Z, such as 3,0,0.');
  return [Number(parts[0]), Number(parts[1] ?? 0), Number(parts[2] ?? 0)];
}

export const addMachineOptions = (command: Command) =>
  command
    .option('--debugger <path>', 'the cuda-gdb to use (default: the first that works, PATH first)')
    .option('--source <dir>', 'a folder to look in for sources; may be repeated', collect)
    .option('--ssh <host>', 'run cuda-gdb on this machine, through ssh')
    .option('--via <prefix>', 'run cuda-gdb behind a command, such as "docker exec -i NAME"');

export const addLaunchOptions = (command: Command) =>
  command
    .option('--cwd <dir>', "the launched program's working folder")
    .option('--env <NAME=VALUE>', 'a variable for the launched program; may be repeated', collect)
    .option('--env-file <file>', 'a file of variables for the launched program');

export const addTargetOptions = (command: Command) =>
  addLaunchOptions(addMachineOptions(command)).option('--pid <n>', 'attach to this process', parsePositiveInteger);

/** The part of a target that says where and with what it is debugged. */
export function machineOf({
  ssh,
  via,
  ...options
}: TargetOptions): Pick<TargetInput, 'connection' | 'debugger' | 'sourceFolders'> {
  if (ssh !== undefined && via !== undefined)
    throw new WarplensError('bad-input', '--ssh and --via exclude each other.', 'Put ssh into the --via prefix.');
  const connection =
    ssh !== undefined
      ? ({ kind: 'ssh', host: ssh } as const)
      : via !== undefined
        ? ({ kind: 'prefix', command: via } as const)
        : undefined;
  return { connection, debugger: options.debugger, sourceFolders: options.source };
}

export function launchOf([program, ...args]: string[], options: TargetOptions): TargetInput {
  if (!program)
    throw new WarplensError('bad-input', 'No program is named.', 'Give the program and then its arguments.');
  const env = (options.env ?? []).map((pair) => {
    const equals = pair.indexOf('=');
    if (equals < 1) throw new WarplensError('bad-input', `--env ${pair} sets no variable.`, 'Write --env NAME=VALUE.');
    return [pair.slice(0, equals), pair.slice(equals + 1)];
  });
  return {
    kind: 'launch',
    program,
    args,
    cwd: options.cwd,
    env: Object.fromEntries(env),
    envFile: options.envFile,
    ...machineOf(options),
  };
}
