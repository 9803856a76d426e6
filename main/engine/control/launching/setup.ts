import { MiError } from '../../../../gdbmi/client';
import { consoleCommand } from '../../../../gdbmi/commands';
import { WarplensError } from '../../../../protocol/errors';
import type { Target } from '../../../../protocol/target';
import type { Feature } from '../../engine';
import type { Session } from '../session';

type Setup = NonNullable<Target['setup']>;

const RUNS_PROGRAM = /^(r|run|start|starti|c|cont|continue|-exec-run|-exec-continue)(\s|$)/;

/** Prepares cuda-gdb as the target's `setup` says. */
export const setupFeature: Feature = (engine) =>
  engine.onSession((session) => {
    const { setup, kind } = session.target;
    if (!setup) return;
    const { sysroot, libraryFolders, debuggerArgs = [] } = setup;
    // An attach reads its libraries before cuda-gdb takes any command.
    const early = [
      ...(sysroot ? [`set sysroot ${sysroot}`] : []),
      ...(libraryFolders ? [`set solib-search-path ${libraryFolders.join(':')}`] : []),
    ];
    session.debuggerArgs.push(...early.flatMap((command) => ['-iex', command]), ...debuggerArgs);
    // A server's commands may be about how to connect.
    session.hooks[kind === 'server' ? 'configure' : 'loaded'].push(() => runCommands(session, setup.commands));
    session.hooks.loaded.push(() => runCommands(session, breakSettings(setup)));
  });

/** Through the console, since cuda-gdb announces only those changes, and the Breakpoints panel follows them. */
const breakSettings = ({ breakOnLaunch, onApiError }: Setup) => [
  ...(breakOnLaunch ? [{ text: 'set cuda break_on_launch application' }] : []),
  ...(onApiError ? [{ text: `set cuda api_failures ${onApiError}` }] : []),
];

async function runCommands(session: Session, commands: Setup['commands'] = []): Promise<void> {
  for (const { text, ignoreFailure } of commands) {
    const line = text.trim();
    if (RUNS_PROGRAM.test(line)) {
      const message = `The set-up command "${line}" would run the program before the session is ready.`;
      throw new WarplensError('bad-input', message, 'Remove it; stopAtEntry stops at the start of main.');
    }
    await session.send(line.startsWith('-') ? line : consoleCommand(line)).catch((error) => {
      if (!(error instanceof MiError)) throw error;
      if (ignoreFailure) return;
      const remedy = 'Correct it in launch.json, or list it in setupCommands with "ignoreFailures": true.';
      throw new WarplensError('refused', `The set-up command "${line}" failed: ${error.message}`, remedy);
    });
  }
}
