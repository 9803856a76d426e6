import { createHash, randomBytes } from 'node:crypto';
import { cpSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/files';
import { startWarplens } from '../support/running-command';

const AWKWARD = ` a'b"$(touch x) \${HOME} \\_ # é\n`;
const OURS = /^(WARPLENS_TRACE_|LD_PRELOAD=|ASAN_OPTIONS=)/;
const machines = { here: [], 'behind a prefix': ['--via', 'env'] };

describe.for([
  ['report', 'here'],
  ['report', 'behind a prefix'],
  ['trace', 'here'],
  ['trace', 'behind a prefix'],
])('%s, %s', ([command, machine]) => {
  const start = (args, options) => startWarplens([command, '--json', ...machines[machine], ...args], options);
  const outputOf = async ({ ended }) => JSON.parse((await ended).stdout).program.output;

  test('the program gets its environment exactly, also from a path with =', async () => {
    const cwd = folderWith({ 'lr=0.1/keep': '' });
    cpSync('/bin/cp', join(cwd, 'lr=0.1/cp'));
    const env = {
      PATH: process.env.PATH,
      'log.level': 'debug',
      'a-b': AWKWARD,
      '-u': 'PATH',
      'BASH_FUNC_module%%': '() {  echo loaded\n}',
      _: '/usr/bin/launcher',
      SHLVL: '7',
      IFS: ':',
      SHELL: '/bin/false',
      COLUMNS: '33',
      EMPTY: '',
    };
    const args = ['--env', `own.name=${AWKWARD}`, '--', 'lr=0.1/cp', '/proc/self/environ', 'seen'];
    await start(args, { env, cwd }).ended;
    const seen = readFileSync(join(cwd, 'seen'), 'utf8').split('\0');
    const wanted = Object.entries({ ...env, 'own.name': AWKWARD }).map((pair) => pair.join('='));
    expect(seen.filter((variable) => variable && !OURS.test(variable)).sort()).toEqual(wanted.sort());
  });

  test('the program reads all of a pipe, and its end', async () => {
    const bytes = randomBytes(200_000);
    const started = start(['--', 'sha256sum'], {});
    started.child.stdin.end(bytes);
    expect(await outputOf(started)).toContain(createHash('sha256').update(bytes).digest('hex'));
  });

  test('the program reads a file from where the caller had got to', async () => {
    const file = openSync(join(folderWith({ input: 'head\nrest\n' }), 'input'));
    readSync(file, Buffer.alloc(5));
    const started = start(['--', 'sh', '-c', 'cat; [ -f /dev/stdin ] && echo file'], { stdio: [file, 'pipe', 'pipe'] });
    expect(await outputOf(started)).toBe(machine === 'here' ? 'rest\nfile\n' : 'rest\n');
  });

  test('an input that never ends holds nothing up', async () => {
    expect(await outputOf(start(['--', 'echo', 'done'], {}))).toBe('done\n');
  });
});
