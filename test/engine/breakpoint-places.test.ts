import { execFileSync } from 'node:child_process';
import { readdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parsePlace } from '../../common/breakpoint-text';
import { addBreakpoint, breakpoints, changeBreakpoint, removeBreakpoints } from '../../protocol/breakpoints';
import { restartSession, runToLine } from '../../protocol/session';
import { buildHostProgram, folderWith, lineOf, programSource, temporaryFolder } from '../support/files';
import { newEngine } from '../support/vitest';

const source = (a, b) => `int n;\nvoid a(void) {\n  ${a}\n}\n${b ? `void b(void) {\n  ${b}\n}\n` : ''}`;
const FIRST = source('n += 1;', 'n += 2;');
const EDITED = `// One\n// two\n// three.\n${source('n += 2;', 'n += 3;')}`;
const MAIN = 'void a(void), b(void) __attribute__((weak));\nint main(void) { a(); if (b) b(); }\n';

/** app.c is in the program, or in a library of it. A breakpoint stands on `n += 2;` in b. */
async function project({ inLibrary = false } = {}) {
  const folder = folderWith({ 'app.c': FIRST, 'main.c': MAIN });
  const [file, program] = [join(folder, 'app.c'), join(folder, 'app')];
  const gcc = (...args) => execFileSync('gcc', ['-g', ...args], { cwd: folder });
  const build = () =>
    inLibrary ? gcc('-shared', '-fPIC', 'app.c', '-o', 'app.so') : gcc('app.c', 'main.c', '-o', 'app');
  build();
  if (inLibrary) gcc('main.c', join(folder, 'app.so'), '-o', 'app');
  // cuda-gdb dates a binary to the second.
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), 1e9, 1e9);
  const edit = (text) => writeFileSync(file, text);
  const engine = await newEngine({ cwd: folder }).open({ kind: 'launch', program });
  await engine.call(addBreakpoint, { place: { kind: 'line', file, line: 6 }, condition: 'n > 0' });
  const restart = async () => {
    await engine.call(restartSession);
    return (await engine.halted()).selection?.frame;
  };
  return { folder, file, program, engine, build, edit, restart };
}

test.for([false, true])('a breakpoint follows an edit once that is built; in a library: %s', async (inLibrary) => {
  const { engine, build, edit, restart } = await project({ inLibrary });
  await engine.go();
  await engine.go();
  edit(EDITED);
  expect(await restart()).toMatchObject({ function: 'b', line: 6 });
  build();
  expect(await restart()).toMatchObject({ function: 'b', line: 9 });
  expect(await restart()).toMatchObject({ function: 'b', line: 9 });
  expect(engine.latest(breakpoints)).toMatchObject([{ place: { line: 9 }, condition: 'n > 0' }]);
});

test('a condition in a library that is not loaded yet chooses the stop, and can be changed or removed', async () => {
  for (const [options, status] of [
    [{ condition: 'n == 1' }, 'stopped'],
    [{ condition: 'n == 2' }, 'exited'],
    [{ condition: 'n == 1', hitCount: 2 }, 'exited'],
    [{ condition: 'n == 1', enabled: false }, 'exited'],
    [{}, 'stopped'],
  ]) {
    const { engine } = await project({ inLibrary: true });
    await engine.call(changeBreakpoint, { id: engine.latest(breakpoints)[0].id, ...options });
    expect((await engine.go()).status).toBe(status);
    expect(engine.latest(breakpoints)).toMatchObject([{ enabled: true, wasBound: true, ...options }]);
  }
});

test('a breakpoint follows a rebuild between loading and running', async () => {
  const { engine, build, edit } = await project();
  edit(EDITED);
  build();
  expect((await engine.go()).selection.frame).toMatchObject({ function: 'b', line: 9 });
});

test('a breakpoint that was set in the edited text stays there when that is built', async () => {
  const { file, engine, build, edit, restart } = await project();
  edit(EDITED);
  await engine.call(addBreakpoint, { place: { kind: 'line', file, line: 7 } });
  build();
  await restart();
  expect(engine.latest(breakpoints).map(({ place }) => place.line)).toEqual([9, 7]);
});

test('a breakpoint in text that is not built yet waits for the build, and stops in no other function', async () => {
  const { file, engine, build, edit, restart } = await project();
  await engine.call(removeBreakpoints, { ids: [engine.latest(breakpoints)[0].id] });
  edit(EDITED);
  const added = await engine.call(addBreakpoint, { place: { kind: 'line', file, line: 6 } });
  expect(added).toMatchObject({ state: 'cannot-bind', reason: expect.stringMatching(/this line is in b. Build/) });
  await expect(engine.call(runToLine, { file, line: 6 })).rejects.toThrow(/this line is in b/);
  expect(await restart()).toBeUndefined();
  build();
  expect(await restart()).toMatchObject({ function: 'a', line: 6 });
});

test('a breakpoint whose function has gone says so, and comes back with it', async () => {
  const { engine, build, edit, restart } = await project();
  edit(`\n\n\n${source('n += 2;')}`);
  build();
  expect(await restart()).toBeUndefined();
  expect(engine.latest(breakpoints)).toMatchObject([
    { state: 'cannot-bind', reason: expect.stringMatching(/removed its function, b/) },
  ]);
  edit(FIRST);
  build();
  expect(await restart()).toMatchObject({ function: 'b', line: 6 });
});

test('breakpoints that the first release stored open whole, and follow later edits', async () => {
  const { file, program, build, edit } = await project();
  const only = { unit: 'warp', block: [1, 0, 0], thread: [32, 0, 0] };
  const stored = [
    { place: { kind: 'line', file, line: 6 }, enabled: true, condition: 'n > 0', hitCount: 2, logMessage: 'n={n}' },
    { place: { kind: 'function', name: 'kernel' }, enabled: false, only },
  ];
  const values = { [`breakpoints.${program}`]: [{ ...stored[0], lineText: 'n += 2;' }, stored[1]] };
  const settingsPath = join(folderWith({ 'settings.json': JSON.stringify({ version: 1, values }) }), 'settings.json');
  const opened = async () => (await newEngine({ settingsPath }).open({ kind: 'launch', program })).latest(breakpoints);
  expect(await opened()).toMatchObject(stored);
  edit(EDITED);
  build();
  expect(await opened()).toMatchObject([{ ...stored[0], place: { line: 9 } }, stored[1]]);
});

test('adding a line again gives the breakpoint that it has, however the path is spelt', async () => {
  const { folder, file, engine } = await project();
  const link = join(temporaryFolder(), 'link');
  symlinkSync(folder, link);
  for (const name of [file, 'app.c', './app.c', `${folder}/x/../app.c`, `${link}/app.c`]) {
    const added = await engine.call(addBreakpoint, { place: parsePlace(`${name}:6`), hitCount: 9 });
    expect(added).toMatchObject({ existed: true, condition: 'n > 0' });
  }
  expect(await engine.call(addBreakpoint, { place: parsePlace('app.c:3') })).toMatchObject({ existed: false });
  expect(await engine.call(addBreakpoint, { place: parsePlace(`${file}:3`) })).toMatchObject({ existed: true });
  expect(await engine.call(addBreakpoint, { place: parsePlace('main.c:3') })).toMatchObject({ existed: false });
  expect(engine.latest(breakpoints).map(({ hitCount }) => hitCount)).toEqual([undefined, undefined, undefined]);
});

test('adding a function again gives the breakpoint that it has', async () => {
  const engine = await newEngine().open({ kind: 'launch', program: buildHostProgram(programSource('sums.cpp')) });
  await engine.call(addBreakpoint, { place: parsePlace('square'), condition: 'n == 2' });
  expect(await engine.call(addBreakpoint, { place: parsePlace('square(int)') })).toMatchObject({ existed: true });
  expect((await engine.go()).selection.frame.line).toBe(lineOf('sums.cpp', 'square'));
  expect(engine.latest(breakpoints)).toMatchObject([{ condition: 'n == 2', hits: 1 }]);
  expect((await engine.session.gdb.send('-data-evaluate-expression n')).fields.value).toBe('2');
});
