// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are a shell's variables
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseEnvFile } from '../../main/engine/control/targets/env-file';
import { WarplensError } from '../../protocol/errors';

const SEEDED = { seed: 7, numRuns: 500 };
const INHERITED = { PATH: '/usr/bin:/bin', HOME: '/home/me', SPACED: 'a  b', EMPTY: '' };
const tricky = fc.string({ unit: fc.constantFrom(...'aZ_1 \t\n\'"\\$`#=;*é文{}():~') });
const read = (text) => parseEnvFile(text, '.env', INHERITED);

test('a file written for a shell gives what bash gives', () => {
  const text = [
    'export A=1 B=2 # why',
    'C=3',
    'export C',
    'export NEVER_SET',
    'export CUDA=/opt/cuda; export D=${CUDA}/bin${PATH:+:${PATH}}',
    'export E=$CUDA/lib64${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}:$MISSING',
    'export F=${EMPTY:-"x y"} G=${EMPTY-z} H=$SPACED',
    'export I=~/a:~/b J="~/c" K=a\\ b\\',
    'c L=\'$A\'"$B"*',
    'export A=4 M=$A',
    'export B+=0',
    'N="two',
    'lines $A"',
    'Q=$B; export Q',
    'declare -x O="$C" P=5',
    'unset -v P',
  ].join('\n');
  const { env, warnings } = read(text);
  const names = [...'ABCDEFGHIJKLMNOPQ'];
  const script = `${text}\nprintf '%s\\0' ${names.map((name) => `"\${${name}-unset}"`).join(' ')}`;
  const inBash = execFileSync('bash', ['--norc', '-c', script], { env: INHERITED }).toString().split('\0');
  expect(names.map((name) => env[name] ?? 'unset')).toEqual(inBash.slice(0, -1));
  expect([env.D, env.P, 'NEVER_SET' in env, warnings]).toEqual(['/opt/cuda/bin:/usr/bin:/bin', null, false, []]);
});

test.for([
  ['  A = two words ', 'two words'],
  ['export A = two words', 'two words'],
  ['export A=two words # why', 'two words'],
  ['export A=80;90', '80;90'],
  ['export A=x?a=1&b=2', 'x?a=1&b=2'],
  ['A=detect_leaks=0 verbosity=1', 'detect_leaks=0 verbosity=1'],
  ['A={"b": "it\'s"}', '{"b": "it\'s"}'],
  ['A=C:\\new\\', 'C:\\new\\'],
  ['A=a#b=c', 'a#b=c'],
  ['A= # nothing', ''],
  ['A=/x:$PATH', '/x:/usr/bin:/bin'],
  ['A=/x:$A', '/x:'],
  ['A=\\$PATH $5 $ `', '$PATH $5 $ `'],
  ['A="a # \\"b\\" $HOME" # why', 'a # "b" /home/me'],
  ["A='$HOME\r\ny'\r\n", '$HOME\ny'],
  ['A=1\nunset A', null],
  ['# caf\ufffd\nA=1', '1'],
])('%j is read', ([text, value]) => expect(read(text)).toEqual({ env: { A: value }, warnings: [] }));

test('lines that set nothing are skipped and named, and no value is quoted', () => {
  expect(read("set -a\nsource it's\n=1\nA=pa$secret\nlog.level=2")).toEqual({
    env: { A: 'pa$secret', 'log.level': '2' },
    warnings: [
      ...[1, 2, 3].map((line) => `Line ${line} of .env sets no variable, and is skipped.`),
      'Line 4 of .env has a $ that names no variable, and is kept as text.',
    ],
  });
});

test.for([
  ['B=1\nA="open\nB=2', /Line 2 of .env .* never closed/],
  ['A="x" y', /text after the closing quote/],
  ['export A=$(nproc)', /would run a command/],
  ['A=`nproc`', /would run a command/],
  ['A=${PATH%%:*}', /needs a shell/],
  ['export A=1 && make', /more than a list of variables/],
  ['export A=1 B=two words', /more than a list of variables/],
  [`A=x${'\nA=$A$A'.repeat(40)}`, /Line 19 .* over 128 KiB/],
  ['A\0=\x001', /not UTF-8/],
])('what cannot be read is refused with its line: %#', ([text, message]) => expect(() => read(text)).toThrow(message));

test('any quoted value comes back', () => {
  const quoted = (value) => `"${value.replace(/["\\$`]/g, '\\$&')}"`;
  const comesBack = (start, value) => read(`${start}A=${quoted(value)} # note\nB=1`).env.A === value;
  fc.assert(fc.property(fc.constantFrom('', 'export '), tricky, comesBack), SEEDED);
});

test('any content gives variables or a clear error', () => {
  const line = fc.tuple(fc.constantFrom('', 'A=', 'export B=', 'export ', 'unset ', '__proto__='), tricky);
  const readsOrExplains = (lines) => {
    try {
      const { env } = read(lines.map((parts) => parts.join('')).join('\n'));
      return Object.keys(env).every((name) => /^[\w.-]+$/.test(name));
    } catch (error) {
      return error instanceof WarplensError;
    }
  };
  fc.assert(fc.property(fc.array(line, { maxLength: 3 }), readsOrExplains), SEEDED);
});
