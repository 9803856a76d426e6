import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { root } from './files';

/** Runs the built `warplens` command. */
export function warplens(args, { entry = 'dist/cli/warplens.cjs', ...options } = {}) {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [join(root, entry), ...args],
      { maxBuffer: 2 ** 29, ...options },
      (error, stdout, stderr) =>
        resolve({
          code: error?.code ?? 0,
          stdout,
          stderr,
          get json() {
            return JSON.parse(stdout);
          },
        }),
    );
  });
}
