import { execFileSync } from 'node:child_process';
import { copyFileSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addBreakpoint } from '../../protocol/breakpoints';
import { endSession, runToLine } from '../../protocol/session';
import { adoptSource, checkSource, entrySource, locateSource, openInEditor, readSource } from '../../protocol/sources';
import { casePath, folderWith, temporaryFolder } from '../support/files';
import { newEngine } from '../support/vitest';

const SOURCES = {
  'src/main.c': 'int one(void), two(void);\n\nint main(void) {\n  int x = two();\n  return x + one();\n}\n',
  'k.c': 'int one(void) {\n  return 1;\n}\n',
  'lib/k.c': 'int two(void) {\n  return 2;\n}\n',
};

/** Builds in `cwd`, into a folder of its own. */
function build(cwd, flags = []) {
  const program = join(temporaryFolder(), 'app');
  execFileSync('gcc', ['-g', ...flags, ...Object.keys(SOURCES), '-o', program], {
    cwd,
    env: { ...process.env, PWD: cwd },
  });
  return program;
}
const launch = (program, options = {}, target = {}) => newEngine(options).open({ kind: 'launch', program, ...target });
const breakAt = (engine, file, line) => engine.call(addBreakpoint, { place: { kind: 'line', file, line } });

test('locating one file finds the rest, for breakpoints and the next session too', async () => {
  const built = folderWith(SOURCES);
  const program = build(built, [`-fdebug-prefix-map=${built}=/workspace`]);
  const settingsPath = join(temporaryFolder(), 'settings.json');
  const engine = await launch(program, { settingsPath });
  const [file, path] = ['/workspace/src/main.c', join(built, 'src/main.c')];
  expect(await engine.call(readSource, { file })).toBeUndefined();
  await expect(engine.call(locateSource, { file, path })).rejects.toThrow(/not chosen by you/);
  engine.granted.files.add(path);
  await engine.call(locateSource, { file, path });
  expect(await engine.call(entrySource)).toEqual({ file, line: 3 });
  expect(await engine.call(adoptSource, { path })).toBe(file);

  const next = await launch(program, { settingsPath });
  expect((await next.call(readSource, { file: '/workspace/lib/k.c' })).text).toBe(SOURCES['lib/k.c']);
  // lib/k.c runs first, and its path ends as this one's does.
  await breakAt(next, '/workspace/k.c', 2);
  await next.call(runToLine, { file, line: 5 });
  expect((await next.halted()).selection.frame).toMatchObject({ file, line: 5 });
  expect((await next.go()).selection.frame.function).toBe('one');
});

test('a moved source is found beside the program, in a search folder and in the current folder', async () => {
  const built = folderWith(SOURCES);
  const program = build(built);
  const moved = join(temporaryFolder(), 'moved');
  renameSync(built, moved);
  copyFileSync(program, join(moved, 'app'));
  const engines = [
    launch(join(moved, 'app')),
    launch(program, {}, { sourceFolders: [moved] }),
    launch(program, { cwd: moved }),
  ];
  for (const engine of await Promise.all(engines))
    expect((await engine.call(readSource, { file: 'lib/k.c' })).path).toBe(join(moved, 'lib/k.c'));
});

test('a file of the same name does not stand in for a missing one', async () => {
  const built = folderWith(SOURCES);
  const program = join(built, 'app');
  renameSync(build(built, [`-fdebug-prefix-map=${built}=/workspace`]), program);
  rmSync(join(built, 'lib/k.c'));
  const engine = await launch(program);
  expect((await engine.call(readSource, { file: '/workspace/k.c' })).text).toBe(SOURCES['k.c']);
  expect(await engine.call(readSource, { file: '/workspace/lib/k.c' })).toBeUndefined();
  // A deleted source still takes breakpoints.
  expect((await breakAt(engine, '/workspace/lib/k.c', 2)).state).toBe('bound');
});

test('a symlinked folder, and a source that is newer than the program', async () => {
  const real = folderWith(SOURCES);
  const link = join(temporaryFolder(), 'link');
  symlinkSync(real, link);
  const engine = await launch(build(link));
  await breakAt(engine, join(real, 'lib/k.c'), 2);
  await breakAt(engine, join(link, 'k.c'), 2);
  const { file } = (await engine.go()).selection.frame;
  expect((await engine.call(readSource, { file })).path).toBe(join(real, 'lib/k.c'));
  expect((await engine.go()).selection.frame.function).toBe('one');

  const before = await engine.call(checkSource, { file });
  expect(before.outdated).toBe(false);
  const later = new Date(Date.now() + 60_000);
  writeFileSync(file, SOURCES['lib/k.c'].replace('2', '3'));
  utimesSync(file, later, later);
  const after = await engine.call(checkSource, { file });
  expect(after.outdated).toBe(true);
  expect(after.version).not.toBe(before.version);
  writeFileSync(file, SOURCES['lib/k.c']);
  expect((await engine.call(checkSource, { file })).outdated).toBe(false);
  await engine.call(endSession);
  expect((await engine.call(readSource, { file })).text).toBe(SOURCES['lib/k.c']);
});

test('only files that the session names, or that the user picks, can be read', async () => {
  const built = folderWith({ ...SOURCES, 'notes.txt': 'private' });
  const engine = await launch(build(built), { env: { ...process.env, WARPLENS_EDITOR: 'no-such-editor' } });
  const notes = join(built, 'notes.txt');
  await breakAt(engine, notes, 1);
  for (const file of [notes, 'notes.txt', `${built}/src/main.c/../../notes.txt`]) {
    for (const method of [readSource, checkSource, openInEditor])
      await expect(engine.call(method, { file, line: 1 })).rejects.toThrow(/not one of the program's files/);
  }
  await expect(engine.call(adoptSource, { path: notes })).rejects.toThrow(/not chosen by you/);
  engine.granted.files.add(notes);
  const file = await engine.call(adoptSource, { path: notes });
  expect((await engine.call(readSource, { file })).text).toBe('private');
  await expect(engine.call(openInEditor, { file, line: 1 })).rejects.toThrow(/no-such-editor was not found/);

  writeFileSync(notes, '\ufeffé\r\n');
  expect((await engine.call(readSource, { file })).text).toBe('é\n');
  writeFileSync(notes, Buffer.alloc(8));
  await expect(engine.call(readSource, { file })).rejects.toThrow(/not text/);
  writeFileSync(notes, Buffer.alloc(17 * 2 ** 20, 'a'));
  await expect(engine.call(readSource, { file })).rejects.toThrow(/larger than 16 MB/);
});

test('a Python launch shows its script, where a host line cannot bind and a kernel line waits', async () => {
  const python = join(temporaryFolder(), 'python3');
  copyFileSync(build(folderWith(SOURCES)), python);
  const file = casePath('triton_add.py');
  const engine = await launch(python, {}, { args: ['-u', file] });
  expect(await engine.call(entrySource)).toEqual({ file, line: 1 });
  const elsewhere = await launch('triton_add.py', { cwd: join(file, '..') }, { python, cwd: temporaryFolder() });
  expect(await elsewhere.call(entrySource)).toEqual({ file, line: 1 });
  expect((await breakAt(engine, file, 13)).state).toBe('waiting');
  expect(await breakAt(engine, file, 16)).toMatchObject({
    state: 'cannot-bind',
    reason: expect.stringMatching(/on the host/),
  });
});
