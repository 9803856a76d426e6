import { createRequire } from 'node:module';
import { join } from 'node:path';
import { app } from 'electron';
import { userArguments, userEnvironment } from './user-context';

const load = createRequire(import.meta.url);
const drained = (stream: NodeJS.WriteStream) => new Promise((done) => stream.write('', done));

/** A package holds no Node.js, and a fuse keeps Electron from standing in for it. So a subcommand is an app without a window. */
async function runSubcommand(): Promise<void> {
  app.setPath('userData', join(app.getPath('appData'), 'warplens/chromium'));
  // Until then, Electron would replace the command's signal handlers with its own.
  await app.whenReady();
  process.argv = [process.execPath, 'warplens', ...userArguments()];
  const env = userEnvironment();
  for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
  Object.assign(process.env, env);
  const command: typeof import('../cli/main') = load('../cli/warplens.cjs');
  await command.finished;
  await Promise.all([drained(process.stdout), drained(process.stderr)]);
  app.exit(Number(process.exitCode ?? 0));
}

if (app.commandLine.hasSwitch('subcommand')) void runSubcommand();
else load('./app.cjs');
