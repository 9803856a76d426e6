import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkSource, readSource } from '../../protocol/sources';
import { casePath, dumpPath, folderWith, nvcc } from '../support/files';
import { newEngine } from '../support/vitest';

const FAULTS = readFileSync(casePath('faults.cu'), 'utf8');
const MAIN = 'int main(void) {\n  return 0;\n}\n';

async function dumpBeside(text, target = {}) {
  const folder = folderWith({ 'faults.cu': text });
  const path = join(folder, 'dump.gz');
  copyFileSync(dumpPath('misaligned'), path);
  return { folder, engine: await newEngine().open({ kind: 'dump', path, ...target }) };
}

/** Saves a file, later than any build. */
function save(path, text) {
  writeFileSync(path, text);
  const later = new Date(Date.now() + 60_000 + Math.random() * 60_000);
  utimesSync(path, later, later);
}

test.each([
  ['a fresh copy', FAULTS, 'same'],
  ['a copy with CRLF and a byte order mark', `\ufeff${FAULTS.replaceAll('\n', '\r\n')}`, 'same'],
  ['an edited copy', `// Notes.\n${FAULTS}`, 'different'],
  ['an unrelated file', MAIN.repeat(20), 'different'],
])('%s beside a dump', async (_, text, match) => {
  const { engine } = await dumpBeside(text);
  expect(await engine.call(checkSource, { file: 'faults.cu' })).toMatchObject({ match, outdated: match !== 'same' });
  expect((await engine.call(readSource, { file: 'faults.cu' })).text).not.toContain('\r');
});

test('of several candidates, the one that was built is taken', async () => {
  const wrong = folderWith({ 'faults.cu': MAIN });
  const { folder, engine } = await dumpBeside(FAULTS, { sourceFolders: [wrong] });
  expect((await engine.call(readSource, { file: 'faults.cu' })).path).toBe(join(folder, 'faults.cu'));
});

test('an edit that keeps the size is noticed once the built text was seen', async () => {
  const { folder, engine } = await dumpBeside(FAULTS);
  const match = async () => (await engine.call(checkSource, { file: 'faults.cu' })).match;
  expect(await match()).toBe('same');
  save(join(folder, 'faults.cu'), FAULTS.replace('613', '614'));
  expect(await match()).toBe('different');
});

const matchIn = async (program, file) =>
  (await (await newEngine().open({ kind: 'launch', program })).call(checkSource, { file })).match;

test('gcc records nothing, so only the time speaks', async () => {
  const cwd = folderWith({ 'main.c': MAIN });
  execFileSync('gcc', ['-g', 'main.c', '-o', 'app'], { cwd });
  expect(await matchIn(join(cwd, 'app'), 'main.c')).toBe('same');
  save(join(cwd, 'main.c'), `\n${MAIN}`);
  expect(await matchIn(join(cwd, 'app'), 'main.c')).toBe('newer');
});

test('an MD5, as clang records it, settles the matter', async () => {
  const cwd = folderWith({ 'main.c': MAIN });
  const md5 = createHash('md5').update(MAIN).digest('hex');
  const assembly = execFileSync('gcc', ['-gdwarf-5', '-S', 'main.c', '-o', '-'], { cwd, encoding: 'utf8' });
  writeFileSync(join(cwd, 'main.s'), assembly.replace(/^\s*\.file \d+ .*"main\.c"$/gm, `$& md5 0x${md5}`));
  execFileSync('gcc', ['-Wl,--compress-debug-sections=zlib', 'main.s', '-o', 'app'], { cwd });
  save(join(cwd, 'main.c'), MAIN.replaceAll('\n', '\r\n'));
  expect(await matchIn(join(cwd, 'app'), 'main.c')).toBe('same');
  writeFileSync(join(cwd, 'main.c'), MAIN.replace('0', '1'));
  utimesSync(join(cwd, 'main.c'), 1, 1);
  expect(await matchIn(join(cwd, 'app'), 'main.c')).toBe('different');
});

test.skipIf(!nvcc)('device code that is not loaded yet tells a fresh checkout from an edit', async () => {
  const text = `__global__ void fill(int *out) { *out = 1; }\n${MAIN}`;
  const cwd = folderWith({ 'main.cu': text });
  execFileSync(nvcc, ['-g', '-G', 'main.cu', '-o', 'app'], { cwd });
  save(join(cwd, 'main.cu'), text);
  expect(await matchIn(join(cwd, 'app'), 'main.cu')).toBe('same-size');
  save(join(cwd, 'main.cu'), `\n${text}`);
  expect(await matchIn(join(cwd, 'app'), 'main.cu')).toBe('different');
});
