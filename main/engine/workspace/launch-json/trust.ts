import { z } from 'zod';
import { joinWords } from '../../../../common/shell-words';
import { machineName } from '../../../../common/target-names';
import type { Connection, LaunchTarget, Target } from '../../../../protocol/target';
import type { Host } from '../../hosts/host';
import type { WorkspaceContext } from '../context';
import { isScript } from '../file-kind';
import type { Workspace } from './workspace';

const trustKey = ({ folder, connection }: Workspace) =>
  `trusted.${connection ? `${machineName(connection)}:` : ''}${folder}`;

export function isTrusted({ store }: WorkspaceContext, workspace: Workspace): boolean {
  store.reload();
  return store.get(trustKey(workspace), z.boolean(), false);
}

export const trust = ({ store }: WorkspaceContext, workspace: Workspace) => store.set(trustKey(workspace), true);

/**
 * All that a configuration would run besides its folder's own compiled program, which waits for Run. `machine` is the
 * user's choice. The one that the configuration names is not reached before that is trusted.
 */
export async function whatItRuns(
  context: WorkspaceContext,
  { folder }: Workspace,
  target: Target,
  machine: Connection | undefined,
): Promise<string[]> {
  const launch = target.kind === 'launch' ? target : undefined;
  const python = launch && interpreterOf(launch);
  const wrapper =
    launch &&
    !python &&
    (machine || !target.connection) &&
    (await context.withHost(machine, (host) => wrapperOf(host, launch, folder)));
  const { debuggerArgs, commands = [], sysroot } = target.setup ?? {};
  const parts: [label: string, text: string | false | undefined][] = [
    ['Connect through', target.connection && machineName(target.connection)],
    ['Connect to', target.kind === 'server' ? target.address : undefined],
    ['Build with', launch?.build?.command],
    ['Python', python],
    ['Program', wrapper],
    ['Debugger', target.debugger],
    ['Debugger arguments', debuggerArgs && joinWords(debuggerArgs)],
    // gdb loads the thread library that it finds there into itself.
    ['Libraries from', [sysroot ?? [], target.setup?.libraryFolders ?? []].flat().join(', ')],
    ...commands.map(({ text }): [string, string] => ['Debugger command', text]),
  ];
  return parts.flatMap(([label, text]) => (text ? `${label}: ${text}` : []));
}

/** An interpreter that is a wrapper is run, to ask it for the real one. The folder may bring its own, in .venv. */
function interpreterOf({ python, program, module }: LaunchTarget): string | undefined {
  if (python) return python;
  if (module || program.endsWith('.py')) return "the active environment's, this folder's, or the first on PATH";
  return /(^|\/)python[^/]*$/.test(program) ? program : undefined;
}

/** A script names an interpreter of its own, and a program from elsewhere, such as sh or env, runs what it is given. */
async function wrapperOf(host: Host, { program, args }: LaunchTarget, folder: string): Promise<string | undefined> {
  const command = joinWords([program, ...args]);
  // The configuration chooses PATH too.
  if (!program.startsWith('/')) return command;
  if (await isScript(host, program)) return `${command} (a script, and the interpreter that it names)`;
  const [path, root] = await Promise.all([host.realPath(program), host.realPath(folder)]);
  return path && !path.startsWith(`${root}/`) ? command : undefined;
}
