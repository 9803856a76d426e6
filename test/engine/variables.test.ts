import { beforeAll, expect, test } from 'vitest';
import { foldName } from '../../common/names';
import { runConsoleCommand } from '../../protocol/console';
import { select, stackFrames } from '../../protocol/session';
import {
  assignVariable,
  evaluateExpression,
  listVariables,
  previewValues,
  variableTree,
} from '../../protocol/variables';
import { gpu } from '../support/engine';
import { buildHostProgram, folderWith, lineOf } from '../support/files';
import { newEngine } from '../support/vitest';

let program;
beforeAll(() => {
  program = buildHostProgram('host.cpp');
});

async function stoppedAt(tag, mode, built = program) {
  const engine = await newEngine().open({ kind: 'launch', program: built, args: [mode] });
  await engine.session.gdb.send(`-break-insert host.cpp:${lineOf('host.cpp', tag)}`);
  await engine.go();
  return engine;
}

const shown = (value) => value?.text ?? value?.state;
const label = (node) =>
  node.variable ? `${node.variable.name}=${shown(node.variable.value) ?? node.variable.type}` : node.role;

/** The rows under the last key, with all the keys open. */
async function children(engine, ...keys) {
  let nodes = await engine.call(variableTree, {
    ...engine.here(),
    open: Object.fromEntries(keys.map((key) => [key, 0])),
  });
  for (const key of keys) nodes = nodes.find((node) => node.key === key).children;
  return nodes.map(label);
}
const evaluated = async (engine, expression) =>
  (await engine.call(evaluateExpression, { ...engine.here(), expression })).value;

test('structs, references, pointers and long arrays expand to their true values', async () => {
  const engine = await stoppedAt('inner', 'values');
  let received = 0;
  engine.session.gdb.on('traffic', (_direction, line) => {
    received += line.length;
  });
  expect(await children(engine, '/alias')).toEqual(['[0]=1', '[1]=2', '[2]=3']);
  expect(await children(engine, '/shape')).toEqual([
    'Base=Base',
    'sides=4',
    expect.stringMatching(/^radius=/),
    expect.stringMatching(/^points=0x/),
    'name=char [8]',
  ]);
  expect(await children(engine, '/pointer', '/pointer/Base')).toEqual(['id=7']);
  expect((await children(engine, '/pointer', '/pointer/points')).slice(0, 3)).toEqual(['[0]=0.5', '[1]=1.5', '[2]=0']);
  expect((await children(engine, '/wild'))[0]).toBe('[0]=unreadable');
  expect(await children(engine, '/big')).toHaveLength(100);
  expect(await children(engine, '/big', '/big/120000+10000', '/big/120000+10000/123400+100')).toContain('[123456]=42');
  // `later` is not constructed yet.
  expect((await children(engine, '/later')).length).toBeLessThan(102);
  const previews = new Map(
    await engine.call(previewValues, { ...engine.here(), expressions: ['small', 'alias', 'big', 'later'] }),
  );
  expect([shown(previews.get('small')), shown(previews.get('alias'))]).toEqual(['{1, 2, 3}', '{1, 2, 3}']);
  expect(received).toBeLessThan(200_000);
});

test('a hidden variable keeps its own value and cannot be reached by name', async () => {
  const engine = await stoppedAt('inner', 'values');
  const counts = (await engine.call(listVariables, engine.here())).filter(({ name }) => name === 'count');
  expect(counts.map(({ value, ref }) => [value.text, ref?.expression])).toEqual([
    ['2', 'count'],
    ['1', undefined],
  ]);
});

test('looking never writes or calls; assigning writes and ends the stop', async () => {
  const engine = await stoppedAt('print', 'values');
  expect((await evaluated(engine, 'count++')).reason).toMatch(/would change/);
  expect((await evaluated(engine, 'descend(1)')).reason).toMatch(/would call a function/);
  const before = engine.here();
  await engine.call(assignVariable, { ...before, ref: { expression: 'pointer->sides', path: [] }, value: '3 * 3' });
  await expect(engine.call(listVariables, before)).rejects.toMatchObject({ code: 'stale' });
  expect([await evaluated(engine, 'count'), await evaluated(engine, 'shape.sides')].map(shown)).toEqual(['1', '9']);
  await expect(
    engine.call(assignVariable, { ...engine.here(), ref: { expression: 'count', path: [] }, value: 'nonsense' }),
  ).rejects.toThrow(/No symbol/);
  expect(engine.state.status).toBe('stopped');
});

test('containers show their elements, and a printer that throws leaves the other values', async ({ skip }) => {
  const engine = await stoppedAt('inner', 'values');
  const { output } = await engine.session.gdb.send('-interpreter-exec console "output list"');
  if (!output.includes('of length 3'))
    skip('this cuda-gdb has no Python, or the machine no printers for the C++ library');
  expect(await children(engine, '/list')).toEqual(['[0]=10', '[1]=20', '[2]=30']);
  const script = [
    'class Broken:',
    '  def to_string(self): raise ValueError("broken")',
    'gdb.pretty_printers.append(lambda v: Broken() if str(v.type) == "Shape" else None)',
  ];
  await engine.session.host.write(`${await engine.session.host.scratch()}/broken.py`, script.join('\n'));
  await engine.call(runConsoleCommand, { line: `source ${await engine.session.host.scratch()}/broken.py` });
  const rows = await engine.call(variableTree, {
    ...engine.here(),
    expressions: ['shape', 'count'],
    open: { '/shape': 0 },
  });
  expect(label(rows[1])).toBe('count=2');
  expect(
    new Map(await engine.call(previewValues, { ...engine.here(), expressions: ['shape', 'small'] })).get('small').text,
  ).toBe('{1, 2, 3}');
});

test('an optimised-out local is a state with a reason', async () => {
  const folder = folderWith({
    'o.c':
      'int main(int n, char **v) {\n  int gone = ((volatile char *)v[0])[0];\n  __asm__ volatile("nop" ::: "memory");\n  return n;\n}\n',
  });
  const engine = await newEngine().open({ kind: 'launch', program: buildHostProgram(`${folder}/o.c`, ['-O2']) });
  await engine.session.gdb.send('-break-insert o.c:4');
  await engine.go();
  expect(await evaluated(engine, 'gone')).toEqual({
    state: 'optimized-out',
    reason: expect.stringContaining('compiler'),
  });
  expect(shown(await evaluated(engine, 'n'))).toBe('1');
});

test('a stack 20,000 deep is read a page at a time', async () => {
  const engine = await stoppedAt('bottom', 'deep');
  const { stop, scope } = engine.here();
  const first = await engine.call(stackFrames, { stop, thread: scope.thread });
  expect([first.frames.length, first.more]).toEqual([50, true]);
  await engine.call(select, { stop, thread: scope.thread, frame: 120 });
  expect(shown(await evaluated(engine, 'depth'))).toBe('120');
});

test('a giant name is demangled and folds to one line', async () => {
  const engine = await stoppedAt('giant', 'giant');
  const name = engine.state.selection.frame.function;
  expect(name).toMatch(/giant<0, 1, 2, .* 399>/);
  expect(foldName(name)).toMatch(/^giant<…>$/);
});

test('device variables carry their address space, in the frame and thread that were asked for', async () => {
  const engine = await newEngine().openDump('frozen');
  const inThread = async (thread, frame) => {
    const variables = await engine.call(listVariables, engine.here({ thread: gpu(3, thread), frame }));
    return Object.fromEntries(
      variables.map(({ name, space, value, type }) => [name, `${space} ${shown(value) ?? type}`]),
    );
  };
  const [deep, shallow] = await Promise.all([inThread(35, 2), inThread(34, 0)]);
  expect(deep).toMatchObject({
    square: 'register 1225',
    partial: 'shared float [1024]',
    window: 'local float [3]',
    flag: expect.stringMatching(/^parameter 0x/),
  });
  expect(shallow.square).toBe('register 1156');
  await expect(inThread(500, 0)).rejects.toMatchObject({ code: 'no-such-thread' });
});
