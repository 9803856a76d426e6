import { expect, test } from 'vitest';
import { addBreakpoint, breakOn, breakpoints, setBreakOn } from '../../protocol/breakpoints';
import { readConsole, runConsoleCommand } from '../../protocol/console';
import { pause, restartSession, runToLine, sessionState } from '../../protocol/session';
import { evaluateExpression } from '../../protocol/variables';
import { buildHostProgram, folderWith, lineOf, programSource } from '../support/files';
import { newEngine } from '../support/vitest';

const file = programSource('rounds.c');
const program = buildHostProgram(file);
const at = (tag, source = file) => ({ kind: 'line', file: source, line: lineOf(source, tag) });
const launch = (target = {}) => newEngine().open({ kind: 'launch', program, ...target });
const transcript = async (engine) => (await engine.call(readConsole, { count: 500 })).map(({ text }) => text);
const logged = async (engine) => (await transcript(engine)).filter((line) => line.startsWith('log '));
const shown = async (engine, expression) =>
  (await engine.call(evaluateExpression, { ...engine.here(), expression })).value.text;
const where = ({ stop, selection }) => ({ reason: stop?.reason, line: selection?.frame.line });

async function type(engine, ...lines) {
  for (const line of lines) {
    await engine.call(runConsoleCommand, { line });
    await engine.halted();
  }
  return engine.state;
}

async function stoppedAt(place, target = {}) {
  const engine = await launch(target);
  await engine.call(runToLine, place);
  await engine.halted();
  return engine;
}

test.for([
  ['first', ['next'], 'second', 1],
  ['first', ['n 2'], 'loop', 2],
  ['first', ['alias hop = next 2', 'hop'], 'loop', 2],
  ['first', ['step', 'finish', 'next'], 'second', 1],
  ['first', [`advance ${at('after').line}`], 'after', 12],
  ['first', [`until rounds.c:${at('after').line}`], 'after', 12],
  ['body', ['next', 'until'], 'after', 10],
  ['body', ['until', 'until'], 'after', 10],
])('from %s, %j in the console passes a log point and ends at %s', async ([from, lines, to, logs]) => {
  const engine = await stoppedAt(at(from));
  await engine.call(addBreakpoint, { place: at('twice'), logMessage: 'log {n}' });
  expect(where(await type(engine, ...lines)).line).toBe(at(to).line);
  expect(await logged(engine)).toHaveLength(logs);
  expect(engine.latest(breakpoints)).toHaveLength(1);
});

test('`until` keeps to its frame in a recursion, and `advance` does not', async () => {
  const depthAfter = async (command) => {
    const engine = await stoppedAt(at('descend'));
    await type(engine, `${command} ${at('ascend').line}`);
    return shown(engine, 'depth');
  };
  expect([await depthAfter('until'), await depthAfter('advance')]).toEqual(['3', '0']);
});

test('a place or a count that is wrong leaves the program where it is', async () => {
  const engine = await stoppedAt(at('first'));
  expect(where(await type(engine, 'advance nowhere', 'next -1')).line).toBe(at('first').line);
  expect((await transcript(engine)).join('\n')).toMatch(/No code that is loaded has nowhere.*-1 is not a count/s);
});

test("a script's step stops at a log point, and says so, since nobody knows how far it was to go", async () => {
  const engine = await stoppedAt(at('first'));
  await engine.call(addBreakpoint, { place: at('twice'), logMessage: 'log {n}' });
  const state = await type(engine, `source ${folderWith({ hop: 'next\n' })}/hop`);
  expect([state.selection?.frame.line, state.stop?.description]).toEqual([
    at('twice').line,
    expect.stringMatching(/cut .* short/),
  ]);
});

test('`run` counts hits anew, at a stop and after the end', async () => {
  const engine = await launch();
  await engine.call(addBreakpoint, { place: at('twice'), hitCount: 4 });
  const pids = new Set();
  for (const before of [[], ['continue'], ['kill']]) {
    pids.add((await type(engine, ...before, 'run')).pid);
    expect(await shown(engine, 'n')).toBe('1');
    expect(engine.latest(breakpoints)).toMatchObject([{ hits: 4, hitCount: 4 }]);
  }
  expect(pids.size).toBe(3);
});

test('`continue 3` passes its breakpoint twice, this once', async () => {
  const engine = await launch();
  await engine.call(addBreakpoint, { place: at('body') });
  await type(engine, 'run', 'continue 3');
  expect(await shown(engine, 'i')).toBe('3');
  await type(engine, 'continue 100', 'run');
  expect(await shown(engine, 'i')).toBe('0');
  await engine.call(restartSession);
  await engine.halted();
  expect(await shown(engine, 'i')).toBe('0');
  expect(engine.latest(breakpoints)[0].hitCount).toBeUndefined();
});

test.for(['typed', 'in a script'])('`detach`, %s, says that the program runs on, and it does', async (how) => {
  const engine = await stoppedAt(at('first'));
  const state = await type(engine, how === 'typed' ? 'detach' : `source ${folderWith({ leave: 'detach\n' })}/leave`);
  expect(state).toMatchObject({ status: 'closed', abilities: { detaches: true } });
  await expect.poll(() => engine.session.output.text()).toContain('finished');
});

test('`set environment` reaches the next run, over what the launch has set, and outlasts a restart', async () => {
  const engine = await launch({ args: ['ROUNDS'], env: { ROUNDS: 'launch' } });
  const printed = () => expect.poll(() => engine.session.output.text().match(/^\[.*/gm));
  await type(engine, 'unset env ROUNDS', 'run', `set environment ROUNDS = it's "$HOME" & more`, 'run');
  await printed().toEqual(['[unset]', `[it's "$HOME" & more]`]);
  await engine.call(restartSession);
  await printed().toEqual([`[it's "$HOME" & more]`]);
});

test('a long call counts as running, and can be paused or left to end', async () => {
  const engine = await stoppedAt(at('first'));
  const call = async (line) => {
    const ended = engine.call(runConsoleCommand, { line });
    await engine.until(sessionState, ({ status }) => status === 'running');
    return { ended };
  };
  await (await call('call nap(1)')).ended;
  expect([await shown(engine, 'argc'), engine.state.selection.frame.function]).toEqual(['1', 'main']);

  await call('call nap(1000)');
  await engine.call(pause);
  const paused = await engine.halted();
  expect([paused.stop.reason, paused.selection.frame.function]).toEqual(['pause', 'nap']);
  await type(engine, 'return 0');
  expect((await engine.go()).exit).toEqual({ exitCode: 0 });
});

test.for([
  [2, 'child'],
  [9, 'parent'],
])('with child %i followed, steps over system() and fork() end in the %s', async ([followChild, side]) => {
  const forker = programSource('forker.c');
  const engine = await stoppedAt(at('system', forker), { program: buildHostProgram(forker), followChild });
  const { pid } = engine.state;
  expect(where(await engine.go('over'))).toEqual({ reason: 'step', line: at('fork', forker).line });
  expect(where(await engine.go('over'))).toEqual({ reason: 'step', line: at(side, forker).line });
  expect(engine.state.pid === pid).toBe(side === 'parent');
});

test('the box for failed calls and the search for their callers do not undo each other', async () => {
  const engine = await stoppedAt(at('first'));
  const setting = async () => {
    await type(engine, 'show cuda api_failures');
    return /\b(stop|ignore|hide)\b/.exec((await transcript(engine)).at(-1))?.[1];
  };
  await engine.call(addBreakpoint, { place: at('body') });
  for (const apiError of [true, false]) await engine.call(setBreakOn, { apiError });
  await engine.go();
  expect([await setting(), engine.latest(breakOn).apiError]).toEqual(['stop', false]);
  await type(engine, 'next');
  expect(await setting()).toBe('ignore');
  await engine.call(setBreakOn, { apiError: true });
  await type(engine, 'next');
  expect(await setting()).toBe('stop');
  await type(engine, 'set cuda api_failures hide', 'continue');
  expect([await setting(), engine.latest(breakOn).apiError]).toEqual(['hide', false]);
});

test('a call that meets a log point returns, and leaves the program where it was', async () => {
  const engine = await stoppedAt(at('first'));
  await engine.call(addBreakpoint, { place: at('twice'), logMessage: 'log {n}' });
  expect(where(await type(engine, 'call twice(4)', 'next')).line).toBe(at('second').line);
  expect(await logged(engine)).toEqual(['log 4', 'log 100']);
});

test.for(['running', 'paused'])(
  'a program that is detached from in a call that is %s still finishes',
  async (state) => {
    const engine = await stoppedAt(at('first'));
    void engine.call(runConsoleCommand, { line: 'call nap(1000)' });
    await engine.until(sessionState, ({ status }) => status === 'running');
    if (state === 'paused') await engine.call(pause).then(() => engine.halted());
    await type(engine, 'detach');
    await expect.poll(() => engine.session.output.text()).toContain('finished');
  },
);
