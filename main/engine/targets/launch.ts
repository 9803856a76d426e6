import { posix } from 'node:path';
import { MiError } from '../../../gdbmi/client';
import { quote } from '../../../gdbmi/quote';
import { WarplensError } from '../../../protocol/errors';
import type { LaunchTarget } from '../../../protocol/target';
import type { Host } from '../hosts/host';
import { shellWord } from '../hosts/run';
import type { Session } from '../session';
import type { TargetDriver } from './driver';
import { checkVariableName, readEnvFile } from './env-file';
import { describeFile, identifyFile } from './file-kind';

/** A launch with its paths made absolute and its environment file read. */
export interface ResolvedLaunch {
  program: string;
  args: string[];
  cwd: string;
  /** Changes to the host's environment. */
  env: Record<string, string | null>;
}

export async function resolveLaunch(host: Host, target: LaunchTarget): Promise<ResolvedLaunch> {
  const context = await host.context();
  const cwd = posix.resolve(context.cwd, target.cwd ?? '.');
  if ((await host.stat(cwd))?.kind !== 'folder') {
    throw new WarplensError(
      'not-found',
      `The working folder ${cwd} does not exist on ${host.label}.`,
      'Choose another folder.',
    );
  }
  const fromFile = target.envFile ? await readEnvFile(host, posix.resolve(context.cwd, target.envFile)) : {};
  for (const name of Object.keys(target.env)) checkVariableName(name);
  const env = { ...fromFile, ...target.env };
  const searched = target.program.includes('/') ? [] : (env.PATH ?? context.env.PATH ?? '').split(':');
  const candidates = [context.cwd, cwd, ...searched].map((folder) =>
    posix.resolve(context.cwd, folder, target.program),
  );
  const found = await Promise.all(candidates.map((path) => host.stat(path)));
  const program = candidates.find((_, at) => found[at]?.kind === 'file') ?? candidates.find((_, at) => found[at]);
  if (!program) {
    throw new WarplensError(
      'not-found',
      `The program ${target.program} does not exist on ${host.label}.`,
      'Build it, or check the path.',
    );
  }
  return { program, args: target.args, cwd, env };
}

/**
 * gdb's own `set args` and `set environment` expand, trim and split what they are given, and would put secrets in the
 * MI log. This script, run as gdb's exec-wrapper, hands over exactly what was asked. Arguments given to `run` in the
 * console replace the launch's.
 */
function wrapperScript(launch: ResolvedLaunch, env: Record<string, string | null>, inputPath?: string): string {
  return [
    `cd ${shellWord(launch.cwd)} || exit 127`,
    ...Object.entries(env).map(([name, value]) =>
      value === null ? `unset ${name}` : `export ${name}=${shellWord(value)}`,
    ),
    `[ $# -gt 1 ] || set -- "$1" ${launch.args.map(shellWord).join(' ')}`,
    `exec "$@"${inputPath ? ` <${inputPath}` : ''}\n`,
  ].join('\n');
}

export function launchDriver(session: Session, target: LaunchTarget): TargetDriver {
  let launch: ResolvedLaunch;
  return {
    abilities: { live: true, terminal: true, detaches: false, hostThreads: true },

    async check() {
      launch = await resolveLaunch(session.host, target);
      const { program } = launch;
      const kind = await identifyFile(session.host, program);
      if (kind !== 'program') {
        const remedy =
          kind === 'script'
            ? 'Launch its interpreter, with the script as an argument.'
            : 'Choose the file that nvcc built.';
        throw new WarplensError('bad-input', `${program} is ${describeFile(kind)}, not a program.`, remedy);
      }
      if (!(await session.host.stat(program))?.executable) {
        throw new WarplensError('bad-input', `${program} is not executable.`, 'Give it permission with chmod +x.');
      }
      this.file = program;
      return { workspace: program };
    },

    async load() {
      const { host } = session;
      session.update({ activity: 'Reading symbols' });
      const terminal = await host.openTerminal();
      session.emit('terminal', terminal);
      const wrapper = `${await host.scratch()}/launch.sh`;
      await host.write(
        wrapper,
        wrapperScript(launch, { ...session.restoredEnv, ...launch.env, ...session.programEnv }, terminal.inputPath),
      );
      await Promise.all([
        session.send(`-inferior-tty-set ${terminal.path}`),
        session.send(`-gdb-set exec-wrapper /bin/sh ${wrapper}`),
        session
          .send(`-file-exec-and-symbols ${quote(launch.program)}`)
          .catch(explain('cuda-gdb cannot read the program', 'Build it again.')),
      ]);
      return undefined;
    },

    run: () =>
      session.control
        .start(target.stopAtEntry ?? false)
        .catch(
          explain(
            'The program did not start',
            'The Terminal panel shows what it printed, such as a library that is missing.',
          ),
        ),

    async release() {
      const { pid } = session.state;
      // A program that runs in the foreground keeps cuda-gdb from reading the command to exit.
      if (pid && session.runsInForeground) await session.host.signal(pid, 'SIGKILL');
    },
  };
}

const explain = (what: string, remedy: string) => (error: unknown) => {
  throw error instanceof MiError ? new WarplensError('refused', `${what}: ${error.message}`, remedy) : error;
};
