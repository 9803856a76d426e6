import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { root } from './files';

export const COMMAND = [process.execPath, join(root, 'dist/cli/warplens.cjs')];

/** Starts the built `warplens` command in a process group of its own, as a shell does. */
export function startWarplens(args, options = {}) {
  const child = spawn(COMMAND[0], [COMMAND[1], ...args], { detached: true, ...options });
  onTestFinished(() => void child.kill('SIGKILL'));
  const ended = Promise.all([once(child, 'exit'), buffer(child.stdout), text(child.stderr)]).then(
    ([[code], stdout, stderr]) => ({ code, stdout: stdout.toString(), stderr }),
  );
  return { child, ended, pressCtrlC: () => process.kill(-child.pid, 'SIGINT') };
}

/** Waits for a program to write a line to a file, and gives the numbers on it. */
export async function pidsIn(path) {
  await expect.poll(() => existsSync(path) && readFileSync(path, 'utf8').endsWith('\n')).toBe(true);
  return readFileSync(path, 'utf8').match(/\d+/g).map(Number);
}
