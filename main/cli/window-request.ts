import { Command, CommanderError } from 'commander';
import { WarplensError } from '../../protocol/errors';
import { namedConnection } from '../../protocol/machines';
import { openRun } from '../../protocol/saved-run';
import { startSession } from '../../protocol/session';
import { openFile } from '../../protocol/start';
import type { TargetInput } from '../../protocol/target';
import type { Engine } from '../engine';
import { demoTarget, recogniseFile } from '../engine';
import { refuseRepeatedOptions } from './repeated-options';
import {
  addTargetOptions,
  configuredTarget,
  countNamed,
  dumpOf,
  launchOf,
  machineOf,
  runningTargetOf,
  type TargetOptions,
} from './target-options';

export const WINDOW_USAGE = `
Opening the window:
  warplens                        the start page
  warplens demo                   a bundled GPU dump with its source; needs no GPU
  warplens FILE                   a program, a Python script, a dump, a trace or a sanitizer log
  warplens DIR                    a run that warplens report --save DIR has recorded
  warplens --args PROGRAM ARG...  a program with arguments; options go before --args
  warplens --pid N                attach to a process
  warplens --config NAME          an entry of .vscode/launch.json
  warplens --server HOST:PORT     a running cuda-gdbserver
These take the options of a subcommand's target, such as --ssh HOST: see warplens threads --help.`;

export interface WindowRequest {
  options: TargetOptions;
  file?: string;
  /** What follows `--args`. */
  command?: string[];
}

export function parseWindowRequest(args: string[]): WindowRequest {
  const split = args.findIndex((argument) => argument === '--args' || argument === '--');
  const parser = refuseRepeatedOptions(addTargetOptions(new Command('warplens')))
    .argument('[file]')
    .exitOverride()
    .configureOutput({ writeErr: () => {} });
  const refuse = (cause: string) =>
    new WarplensError('bad-input', cause, 'For a program with arguments use --args. See warplens --help.');
  try {
    parser.parse(split < 0 ? args : args.slice(0, split), { from: 'user' });
  } catch (error) {
    throw error instanceof CommanderError ? refuse(error.message.replace(/^error: /, '')) : error;
  }
  const request = {
    options: parser.opts<TargetOptions>(),
    file: parser.args[0],
    command: split < 0 ? undefined : args.slice(split + 1),
  };
  if (countNamed(request.options) + Number(request.file !== undefined) + Number(split >= 0) > 1) {
    throw refuse('Name only one of a file, --args, --pid, --config and --server.');
  }
  if (request.command) launchOf(request.command, request.options);
  return request;
}

/** Starts what the window's command line asks for. A program waits to be run, as in gdb, so that breakpoints can be set. */
export async function openRequested(engine: Engine, args: string[]): Promise<void> {
  const target = await requestedTarget(engine, parseWindowRequest(args));
  if (!target) return;
  await engine.call(startSession, { target, run: false }).catch((error) => {
    // A session that failed shows its own problem.
    if (engine.sessions.length === 0) throw error;
  });
}

/** A run, a trace or a log is no target, and is shown at once. */
async function requestedTarget(
  engine: Engine,
  { options, file, command }: WindowRequest,
): Promise<TargetInput | undefined> {
  const { connection } = machineOf(options);
  engine.publish(namedConnection, connection);
  if (command) return launchOf(command, options);
  if (options.config !== undefined) return configuredTarget(engine, options.config, options);
  if (file === 'demo') return { ...demoTarget(engine.options.root), debugger: options.debugger };
  if (file === undefined) return runningTargetOf(options);
  const { use, path } = await engine.withHost(connection, (host) => recogniseFile(host, file));
  if (use === 'trace' || use === 'sanitizer-log') return void (await engine.call(openFile, { path, connection }));
  if (use === 'run') return void (await engine.call(openRun, { ...machineOf(options), path }));
  return use === 'launch' ? launchOf([path], options) : dumpOf(file, options);
}
