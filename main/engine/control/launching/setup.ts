import { WarplensError } from '../../../../protocol/errors';
import type { Target } from '../../../../protocol/target';
import { isRefusal } from '../../backends/cuda-gdb/connection';
import { libraryArguments, runSetupCommand, runsProgram } from '../../backends/cuda-gdb/targets';
import type { Session } from '../session';

type Setup = NonNullable<Target['setup']>;

/** Prepares cuda-gdb as the target's `setup` says. */
export function applySetup(session: Session): void {
  const { setup, kind } = session.target;
  if (!setup) return;
  const { sysroot, libraryFolders, debuggerArgs = [], breakOnLaunch, onApiError } = setup;
  session.debuggerArgs.push(...libraryArguments(sysroot, libraryFolders), ...debuggerArgs);
  // A server's commands may be about how to connect.
  session.hooks[kind === 'server' ? 'configure' : 'loaded'].push(() => runCommands(session, setup.commands));
  session.hooks.loaded.push(async () => {
    if (breakOnLaunch) await session.eventStops.choose('kernelLaunch', true);
    if (onApiError) await session.eventStops.choose('apiError', onApiError);
  });
}

async function runCommands(session: Session, commands: Setup['commands'] = []): Promise<void> {
  for (const { text, ignoreFailure } of commands) {
    const line = text.trim();
    if (runsProgram(line)) {
      const message = `The set-up command "${line}" would run the program before the session is ready.`;
      throw new WarplensError('bad-input', message, 'Remove it; stopAtEntry stops at the start of main.');
    }
    await runSetupCommand(session.gdb, line).catch((error) => {
      if (!isRefusal(error)) throw error;
      if (ignoreFailure) return;
      const remedy = 'Correct it in launch.json, or list it in setupCommands with "ignoreFailures": true.';
      throw new WarplensError('refused', `The set-up command "${line}" failed: ${error.message}`, remedy);
    });
  }
}
