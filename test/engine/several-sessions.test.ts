import { expect, onTestFinished, test } from 'vitest';
import { createEngine } from '../../main/engine';
import { addBreakpoint, breakpoints } from '../../protocol/breakpoints';
import { readConsole, runConsoleCommand } from '../../protocol/console';
import { collectFindings, findingsState } from '../../protocol/findings';
import {
  leaveSession,
  restartSession,
  resume,
  selectedScope,
  sessionState,
  startSession,
} from '../../protocol/session';
import { evaluateExpression } from '../../protocol/variables';
import { buildHostProgram, dumpPath, lineOf, programSource, root } from '../support/files';

/** Knows only what a client hears. */
function newClient() {
  const engine = createEngine({ env: { ...process.env }, cwd: root, root });
  onTestFinished(() => engine.close());
  const heard = [];
  engine.subscribe((message) => heard.push(message));
  const latest = (topic, id) =>
    heard.findLast(({ name, session }) => name === topic.name && session === id)?.value ?? topic.initial;
  const valueAt = async (scope, expression) =>
    (await engine.call(evaluateExpression, { ...scope, expression })).value.text;
  return {
    engine,
    heard,
    latest,
    valueAt,
    open: (target) => engine.call(startSession, { target, run: false }),
    value: (id, expression) => valueAt(selectedScope(latest(sessionState, id)), expression),
    async go(session) {
      await engine.call(resume, { action: 'continue' }, { session });
      await expect.poll(() => latest(sessionState, session).status).toBe('stopped');
    },
  };
}

const dump = (name) => ({ kind: 'dump', path: dumpPath(name) });
const lineAt = (name, tag) => ({ kind: 'line', file: programSource(name), line: lineOf(name, tag) });

test('two dumps and two programs are open at once, and what is done to one leaves the others alone', async () => {
  const { engine, heard, latest, open, value, valueAt, go } = newClient();
  const [misaligned, asserted, sums, idle] = await Promise.all([
    open(dump('misaligned')),
    open(dump('assert')),
    open({ kind: 'launch', program: buildHostProgram(programSource('sums.cpp')) }),
    open({ kind: 'launch', program: buildHostProgram('host.cpp'), args: ['idle'] }),
  ]);
  const each = (read) => [misaligned, asserted, sums, idle].map(read);
  const [square, sleep] = [lineAt('sums.cpp', 'square'), lineAt('host.cpp', 'idle')];
  await engine.call(addBreakpoint, { place: square }, { session: sums });
  await engine.call(addBreakpoint, { place: sleep }, { session: idle });
  await Promise.all([go(sums), go(idle)]);
  await engine.call(runConsoleCommand, { line: 'echo mine' }, { session: idle });

  const findings = await Promise.all(each((session) => engine.call(collectFindings, undefined, { session })));
  expect(findings.map((found) => found.filter(({ note }) => !note).map(({ summary }) => summary))).toEqual([
    [expect.stringMatching(/not a multiple of 4/)],
    [expect.stringMatching(/label < classes/)],
    [],
    [],
  ]);
  expect(each((id) => latest(findingsState, id).findings)).toEqual(findings);
  expect(each((id) => latest(breakpoints, id).map(({ place }) => place))).toEqual([[], [], [square], [sleep]]);
  expect(new Set(each((id) => latest(sessionState, id).stop.id)).size).toBe(4);
  const consoles = await Promise.all(each((session) => engine.call(readConsole, { count: 500 }, { session })));
  expect(consoles.map((lines) => lines.some(({ text }) => text === 'mine'))).toEqual([false, false, false, true]);
  expect(await value(sums, 'n')).toBe('10');

  const others = (id) => [misaligned, asserted, sums, idle].filter((other) => other !== id);
  const states = (ids) => ids.map((id) => latest(sessionState, id));
  const [before, oldStop] = [states(others(sums)), selectedScope(latest(sessionState, sums))];
  await go(sums);
  expect(await value(sums, 'n')).toBe('20');
  await expect(valueAt(oldStop, 'n')).rejects.toMatchObject({ code: 'stale' });
  expect(states(others(sums))).toEqual(before);

  const { pid } = latest(sessionState, idle);
  const [thread, rest] = [await value(asserted, 'threadIdx.x'), states(others(idle))];
  await engine.call(leaveSession, undefined, { session: idle });
  expect(latest(sessionState, idle)).toBeUndefined();
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  expect(states(others(idle))).toEqual(rest);
  await expect(engine.call(resume, { action: 'continue' }, { session: idle })).rejects.toMatchObject({ code: 'stale' });
  expect(await value(asserted, 'threadIdx.x + 0')).toBe(thread);
  await go(sums);
  expect(await value(sums, 'n')).toBe('0');

  // A client that connects late hears of those that are open, each under its own id.
  const late = [];
  engine.subscribe((message) => late.push(message));
  const named = (messages) => messages.filter(({ name, value }) => name === sessionState.name && value);
  expect(named(late).map(({ session }) => session)).toEqual(others(idle));
  expect(named(heard).filter(({ session, value }) => session !== value.id)).toEqual([]);
});

test('a restart replaces the session that it names, and a call that names none is refused', async () => {
  const { engine, latest, open } = newClient();
  const [first, second] = await Promise.all([open(dump('misaligned')), open(dump('assert'))]);
  const untouched = latest(sessionState, second);
  await engine.call(restartSession, undefined, { session: first });
  expect(engine.sessions.map(({ target }) => target.path)).toEqual([dumpPath('assert'), dumpPath('misaligned')]);
  expect([latest(sessionState, first), latest(sessionState, second)]).toEqual([undefined, untouched]);
  await expect(engine.call(collectFindings, undefined)).rejects.toThrow('Nothing is being debugged.');
});
