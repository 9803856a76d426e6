import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { root } from './files';

/** Runs the built `warplens` command. */
export function warplens(args, options = {}) {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [join(root, 'dist/cli/warplens.cjs'), ...args],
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
