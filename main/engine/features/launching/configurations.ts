import { z } from 'zod';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import {
  type Configuration,
  type ConfigurationPlace,
  listConfigurations,
  startConfiguration,
} from '../../../../protocol/launching';
import { startSession } from '../../../../protocol/session';
import { type LaunchTarget, machineName, type Target, targetTitle } from '../../../../protocol/target';
import { joinWords } from '../../../../protocol/words';
import type { Feature } from '../../engine';
import { convertNamed, findWorkspace, requireWorkspace, type Workspace } from '../../targets/launch-json/workspace';

/** Stands for the process that the user has yet to choose. */
const ANY_PID = 1;

const trustKey = ({ folder }: Workspace, place: ConfigurationPlace) =>
  `trusted.${place.folder && place.connection ? `${machineName(place.connection)}:` : ''}${folder}`;

/** launch.json in the window, where a folder's commands run only once the user trusts it. */
export const configurationsFeature: Feature = (engine) => {
  const isTrusted = (workspace: Workspace, place: ConfigurationPlace) => {
    engine.store.reload();
    return engine.store.get(trustKey(workspace, place), z.boolean(), false);
  };

  engine.handle(listConfigurations, async (place, { signal }) => {
    const workspace = await findWorkspace(engine, place, signal);
    if (!workspace) return undefined;
    const { path, folder, entries } = workspace;
    const configurations = entries.map(({ name }) => describe(workspace, name));
    return { path, folder, trusted: isTrusted(workspace, place), configurations };
  });

  engine.handle(startConfiguration, async ({ name, consent, pid, ...place }) => {
    const workspace = await requireWorkspace(engine, place);
    const { target } = convertNamed(workspace, name, pid);
    const runs = whatItRuns(target);
    if (runs.length > 0 && !isTrusted(workspace, place)) {
      // The file may have changed since the user read the question.
      if (JSON.stringify(consent) !== JSON.stringify(runs)) {
        const message = `"${name}" runs commands, and ${workspace.folder} is not trusted yet.`;
        throw new WarplensError('refused', message, 'Choose it again, and read what it runs.', runs.join('\n'));
      }
      engine.store.set(trustKey(workspace, place), true);
    }
    await engine.call(startSession, {
      target: { ...target, connection: place.connection ?? target.connection },
      run: false,
    });
  });
};

function describe(workspace: Workspace, name: string): Configuration {
  try {
    const { target, picksProcess } = convertNamed(workspace, name, ANY_PID);
    const summary = picksProcess ? 'attach to a process' : targetTitle(target);
    return {
      name,
      summary,
      picksProcess,
      connection: target.connection,
      ignoredKeys: target.configuration?.ignoredKeys ?? [],
      runs: whatItRuns(target),
    };
  } catch (error) {
    return { name, problem: toProblem(error), ignoredKeys: [], runs: [] };
  }
}

/** An interpreter that is a wrapper is run, to ask it for the real one. The folder may bring its own, in .venv. */
function interpreterOf({ python, program, module }: LaunchTarget): string | undefined {
  if (python) return python;
  if (module || program.endsWith('.py')) return "the active environment's, this folder's, or the first on PATH";
  return /(^|\/)python[^/]*$/.test(program) ? program : undefined;
}

/** All that a configuration would have run without the user pressing Run. */
function whatItRuns(target: Target): string[] {
  const launch = target.kind === 'launch' ? target : undefined;
  const { debuggerArgs, commands = [], sysroot } = target.setup ?? {};
  const parts: [label: string, text: string | undefined][] = [
    ['Connect through', target.connection && machineName(target.connection)],
    ['Connect to', target.kind === 'server' ? target.address : undefined],
    ['Build with', launch?.build?.command],
    ['Python', launch && interpreterOf(launch)],
    ['Debugger', target.debugger],
    ['Debugger arguments', debuggerArgs && joinWords(debuggerArgs)],
    // gdb loads the thread library that it finds there into itself.
    ['Libraries from', [sysroot ?? [], target.setup?.libraryFolders ?? []].flat().join(', ')],
    ...commands.map(({ text }): [string, string] => ['Debugger command', text]),
  ];
  return parts.flatMap(([label, text]) => (text ? `${label}: ${text}` : []));
}
