import { execFileSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root, temporaryFolder } from '../support/files';

test('a lone copy of the command gives a launched program a terminal of its own, without node-pty', () => {
  const cwd = temporaryFolder();
  copyFileSync(join(root, 'dist/cli/warplens.cjs'), join(cwd, 'warplens.cjs'));
  const script = 'test -t 1 && echo to the terminal > /dev/tty';
  const env = { ...process.env, NODE_PATH: '', PATH: `${process.env.PATH}:${root}/.tools/cuda-gdb/bin` };
  const json = execFileSync(process.execPath, ['warplens.cjs', 'report', '--json', '--', '/bin/sh', '-c', script], {
    cwd,
    env,
  });
  expect(JSON.parse(json).program).toEqual({ exitCode: 0, output: 'to the terminal\n' });
});
