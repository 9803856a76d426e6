// npm start [-- ARGUMENTS OF warplens]
import { ensureDebugger } from './setup/conda.mjs';
import { setUp } from './setup/index.mjs';
import { main, root, SetupError, say } from './setup/shell.mjs';

await main(async () => {
  const hasDisplay = Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);
  setUp(hasDisplay ? ['window'] : []);
  try {
    ensureDebugger();
  } catch (error) {
    // The window can still debug on another machine.
    if (!(error instanceof SetupError)) throw error;
    say(error.message);
  }
  if (!hasDisplay && process.argv.length === 2) process.argv.push('demo');
  // npm runs scripts in the checkout, but paths are meant from where the user is.
  process.chdir(process.env.INIT_CWD ?? root);
  await import('../dist/cli/warplens.cjs');
  return process.exitCode;
});
