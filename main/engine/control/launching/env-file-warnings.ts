import type { Target } from '../../../../protocol/target';
import type { Engine } from '../../engine';
import type { Host } from '../../hosts/host';
import { launchEnvironment } from '../targets/env-file';

const MAX_TOLD = 5;

/** Names the lines of a launch's env file that are skipped, or not expanded. */
export async function warnOfEnvFile(engine: Engine, host: Host, target: Target): Promise<void> {
  if (target.kind !== 'launch' || !target.envFile) return;
  const { warnings } = await launchEnvironment(host, target);
  if (warnings.length === 0) return;
  const more = warnings.length > MAX_TOLD ? [`There are ${warnings.length - MAX_TOLD} more.`] : [];
  engine.warn({
    code: 'bad-input',
    message: [...warnings.slice(0, MAX_TOLD), ...more].join(' '),
    remedy: "Write NAME=VALUE or NAME='VALUE', or start the line with #.",
  });
}
