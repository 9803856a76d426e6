import { WarplensError } from '../../../../protocol/errors';
import { type LaunchTarget, type Target, target as targetSchema } from '../../../../protocol/target';
import type { WorkspaceContext } from '../context';
import { convertNamed } from './convert';
import { isTrusted, whatItRuns } from './trust';
import { findWorkspace, type Workspace } from './workspace';

export type Overrides = Partial<Omit<LaunchTarget, 'kind' | 'configuration'>>;

const identity = ({ folder, connection }: Workspace) => JSON.stringify([folder, connection]);

/** Puts what the user has chosen over a configuration's target, and notes it, so that it outlasts a reload. */
export function withOverrides(configured: Target, overrides: Overrides): Target {
  const { configuration } = configured;
  return targetSchema.parse({
    ...configured,
    ...overrides,
    sourceFolders: [...new Set([...(overrides.sourceFolders ?? []), ...(configured.sourceFolders ?? [])])],
    configuration: configuration && { ...configuration, overridden: Object.keys(overrides) },
  });
}

const accepting = (target: Target, accepted: string[]): Target => ({
  ...target,
  configuration: target.configuration && { ...target.configuration, accepted },
});

/** The user consents to a configuration: to whatever it runs while this window lives, and later to what it runs now. */
export async function consentTo(
  context: WorkspaceContext,
  workspace: Workspace,
  configured: Target,
  overrides: Overrides,
) {
  context.granted.folders.add(identity(workspace));
  const isRemembered = context.options.settingsPath !== undefined;
  const runs = isRemembered ? await whatItRuns(context, workspace, configured, overrides.connection) : [];
  return accepting(withOverrides(configured, overrides), runs);
}

/** The target as its launch.json and tasks.json have it now. One that came from elsewhere stays as it is. */
export async function reloaded(context: WorkspaceContext, target: Target): Promise<Target> {
  if (!target.configuration?.folder) return target;
  const { name, folder, connection, overridden = [], accepted = [] } = target.configuration;
  const workspace = await findWorkspace(context, { folder, connection });
  if (workspace?.folder !== folder) {
    const message = `"${name}" came from ${folder}/.vscode/launch.json, which no longer exists.`;
    throw new WarplensError('not-found', message, 'Put the file back, or use File > Launch.');
  }
  const given = new Map(Object.entries(target));
  const overrides: Overrides = Object.fromEntries(overridden.map((key) => [key, given.get(key)]));
  const pid = target.kind === 'attach' ? target.pid : undefined;
  const { target: configured } = convertNamed(workspace, name, { pid, hasBuild: overrides.build !== undefined });
  if (isTrusted(context, workspace)) return withOverrides(configured, overrides);
  if (context.granted.folders.has(identity(workspace))) return consentTo(context, workspace, configured, overrides);
  const runs = await whatItRuns(context, workspace, configured, overrides.connection);
  const added = runs.filter((run) => !accepted.includes(run));
  if (added.length === 0) return accepting(withOverrides(configured, overrides), accepted);
  const message = `"${name}" now runs other commands, and ${folder} is not trusted yet.`;
  throw new WarplensError('refused', message, 'Choose it under File > Load from launch.json.', added.join('\n'));
}
