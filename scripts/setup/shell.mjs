// Set-up runs before any package is installed, so this folder imports only Node.js.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const root = resolve(import.meta.dirname, '../..');
export const tools = join(root, '.tools');

/** A failure that the user can mend. It is printed without a stack. */
export class SetupError extends Error {}

export const say = (text) => console.error(`warplens: ${text}`);

export function which(name) {
  const folders = [...(process.env.PATH ?? '').split(':'), '/usr/sbin', '/sbin'];
  return folders.map((folder) => join(folder, name)).find((path) => path.startsWith('/') && existsSync(path));
}

/** Whether it succeeded. */
export const attempt = (program, args, options = {}) =>
  spawnSync(program, args, { cwd: root, stdio: 'inherit', ...options }).status === 0;

export function run(program, args, options = {}) {
  if (!attempt(program, args, options)) throw new SetupError(`${program} ${args.join(' ')} failed.`);
}

/** Empty if it failed. */
export function outputOf(program, args) {
  const { status, stdout } = spawnSync(program, args, { cwd: root, encoding: 'utf8', maxBuffer: 2 ** 26 });
  return status === 0 ? stdout : '';
}

/** Runs a script's body, whose result is the exit code. */
export async function main(body) {
  try {
    process.exitCode = await body();
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    say(error.message);
    process.exitCode = 2;
  }
}
