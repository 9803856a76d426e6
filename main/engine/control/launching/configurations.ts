import { targetTitle } from '../../../../common/target-names';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import { type Configuration, listConfigurations, startConfiguration } from '../../../../protocol/launching';
import { startSession } from '../../../../protocol/session';
import type { Connection } from '../../../../protocol/target';
import type { Engine, Feature } from '../../engine';
import { convertNamed } from '../../workspace/launch-json/convert';
import { withOverrides } from '../../workspace/launch-json/reload';
import { isTrusted, trust, whatItRuns } from '../../workspace/launch-json/trust';
import { findWorkspace, requireWorkspace, type Workspace } from '../../workspace/launch-json/workspace';

/** Stands for the process that the user has yet to choose. */
const ANY_PID = 1;

/** launch.json in the window, where a folder's commands run only once the user trusts it. */
export const configurationsFeature: Feature = (engine) => {
  engine.handle(listConfigurations, async (place, { signal }) => {
    const workspace = await findWorkspace(engine, place, signal);
    if (!workspace) return undefined;
    const { path, folder, entries } = workspace;
    const configurations: Configuration[] = [];
    for (const { name } of entries) {
      signal.throwIfAborted();
      configurations.push(await describe(engine, workspace, name, place.connection));
    }
    return { path, folder, trusted: isTrusted(engine, workspace), configurations };
  });

  engine.handle(startConfiguration, async ({ name, consent, pid, ...place }, { session }) => {
    const { connection } = place;
    const workspace = await requireWorkspace(engine, place);
    const { target } = convertNamed(workspace, name, { pid });
    const runs = isTrusted(engine, workspace) ? [] : await whatItRuns(engine, workspace, target, connection);
    if (runs.length > 0) {
      // The file may have changed since the user read the question.
      if (JSON.stringify(consent) !== JSON.stringify(runs)) {
        const message = `"${name}" runs commands, and ${workspace.folder} is not trusted yet.`;
        throw new WarplensError('refused', message, 'Choose it again, and read what it runs.', runs.join('\n'));
      }
      trust(engine, workspace);
    }
    await engine.call(
      startSession,
      { target: withOverrides(target, connection ? { connection } : {}), run: false },
      { session: session?.id },
    );
  });
};

async function describe(
  engine: Engine,
  workspace: Workspace,
  name: string,
  machine: Connection | undefined,
): Promise<Configuration> {
  try {
    const { target, picksProcess } = convertNamed(workspace, name, { pid: ANY_PID });
    return {
      name,
      summary: picksProcess ? 'attach to a process' : targetTitle(target),
      picksProcess,
      connection: target.connection,
      ignoredKeys: target.configuration?.ignoredKeys ?? [],
      runs: await whatItRuns(engine, workspace, target, machine),
    };
  } catch (error) {
    return { name, problem: toProblem(error), ignoredKeys: [], runs: [] };
  }
}
