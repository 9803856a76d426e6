import { WarplensError } from '../../../../protocol/errors';
import type { LaunchTarget } from '../../../../protocol/target';
import type { Host } from '../../hosts/host';
import { pathResolver } from '../../hosts/paths';
import { type EnvFile, parseEnvFile } from './env-file';
import type { Environment } from './kernel-compilers';

const MAX_BYTES = 2 ** 20;

/** What a launch changes in its host's environment: `baseEnv`, then the env file, then `env`. */
export async function launchEnvironment(host: Host, { baseEnv, envFile, env }: LaunchTarget): Promise<EnvFile> {
  const inherited = { ...(await host.context()).env, ...baseEnv };
  const file = envFile ? await readEnvFile(host, (await pathResolver(host))(envFile), inherited) : undefined;
  return { env: { ...baseEnv, ...file?.env, ...env }, warnings: file?.warnings ?? [] };
}

async function readEnvFile(host: Host, path: string, inherited: Environment): Promise<EnvFile> {
  const info = await host.stat(path);
  if (info?.kind !== 'file')
    throw new WarplensError('not-found', `The environment file ${path} does not exist.`, 'Check the path.');
  if (info.size > MAX_BYTES)
    throw new WarplensError('too-large', `The environment file ${path} is over 1 MiB.`, 'Check the path.');
  return parseEnvFile(new TextDecoder().decode(await host.read(path, 0, MAX_BYTES)), path, inherited);
}
