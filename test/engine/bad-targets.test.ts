import { chmodSync, readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { dumpPath, folderWith } from '../support/files';
import { newEngine } from '../support/vitest';

const packed = readFileSync(dumpPath('misaligned'));
const dump = gunzipSync(packed);
const cpuCore = Buffer.from(readFileSync('/bin/sh').subarray(0, 4096));
cpuCore.writeUInt16LE(4, 16);
const zeros = gzipSync(Buffer.alloc(2 ** 24));
const folder = folderWith({
  empty: '',
  half: dump.subarray(0, dump.length / 2),
  'half.gz': packed.subarray(0, packed.length / 2),
  'half-inside.gz': gzipSync(dump.subarray(0, dump.length / 2)),
  'endless.gz': Buffer.concat([packed, ...Array(1024).fill(zeros)]),
  'zeros.gz': Buffer.concat(Array(1024).fill(zeros)),
  core: cpuCore,
  'notes.txt': 'hello',
  'dé 文/a "dump".nvcudmp': dump,
  'dé 文/packed $(x).gz': packed,
  locked: readFileSync('/bin/sh'),
  'broken-gdb': '#!/bin/sh\necho "libfoo.so.1: cannot open shared object file" >&2\nexit 127\n',
});
chmodSync(`${folder}/broken-gdb`, 0o755);

async function problemOf(target) {
  const engine = newEngine();
  await expect(engine.open(target)).rejects.toThrow();
  expect(engine.state.status).toBe('failed');
  expect(engine.state.problem.remedy).toBeTruthy();
  return engine.state.problem;
}

test.for([
  ['missing', /does not exist/],
  ['empty', /is an empty file/],
  ['half', /cut off/],
  ['half.gz', /could not be unpacked/],
  ['half-inside.gz', /cut off/],
  ['endless.gz', /more than its own header says/],
  ['zeros.gz', /unpacks to a file of another kind/],
  ['core', /is a CPU core file/],
  ['dé 文', /is a folder/],
  ['locked', /is a program/],
])('the dump %s is named for what it is', async ([name, message]) => {
  expect((await problemOf({ kind: 'dump', path: `${folder}/${name}` })).message).toMatch(message);
});

test.for(['dé 文/a "dump".nvcudmp', 'dé 文/packed $(x).gz'])('the dump %s opens', async (name) => {
  const engine = await newEngine().open({ kind: 'dump', path: `${folder}/${name}` });
  expect(engine.state.stop.exception).toMatchObject({ name: 'Warp Misaligned Address', location: { line: 18 } });
});

test.for([
  [{ program: `${folder}/missing` }, /program .* does not exist/],
  [{ program: `${folder}/notes.txt` }, /not a program/],
  [{ program: `${folder}/locked` }, /not executable/],
  [{ program: '/bin/true', cwd: `${folder}/missing` }, /folder .* does not exist/],
  [{ program: '/bin/true', envFile: `${folder}/missing` }, /missing/],
  [{ program: '/bin/true', env: { 'A=B': '1' } }, /not the name of an environment variable/],
  [{ program: '/bin/true', debugger: `${folder}/missing` }, /debugger .* does not exist/],
])('a bad launch says why: %j', async ([launch, message]) => {
  expect((await problemOf({ kind: 'launch', ...launch })).message).toMatch(message);
});

test('a broken debugger is quoted', async () => {
  const problem = await problemOf({ kind: 'launch', program: '/bin/true', debugger: `${folder}/broken-gdb` });
  expect(problem.detail).toContain('libfoo.so.1: cannot open shared object file');
});
