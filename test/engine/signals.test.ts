import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { parsePlace } from '../../common/breakpoint-text';
import { addBreakpoint } from '../../protocol/breakpoints';
import { runConsoleCommand } from '../../protocol/console';
import { endSession, pause, resume } from '../../protocol/session';
import { writeTerminal } from '../../protocol/terminal';
import { warplens } from '../support/cli';
import { buildHostProgram, lineOf } from '../support/files';
import { newEngine } from '../support/vitest';

let program;
beforeAll(() => {
  program = buildHostProgram('signals.c');
});

const launch = (mode) => newEngine().open({ kind: 'launch', program, args: [mode] });

async function running(mode) {
  const engine = await launch(mode);
  await engine.call(resume, { action: 'continue' });
  await expect.poll(() => engine.session.output.text()).toContain('ready');
  return engine;
}

test.for(['trap', 'int3', 'interrupt', 'handle'])('a report ends as the program does alone: %s', async (mode) => {
  const { signal, status } = spawnSync(program, [mode]);
  const { code, json } = await warplens(['report', '--json', '--', program, mode]);
  expect(json.program).toMatchObject(signal ? { signal } : { exitCode: status });
  expect([code, json.findings.length]).toEqual(signal ? [1, 1] : [0, 0]);
  if (mode === 'trap') expect(json.findings[0].location.line).toBe(lineOf('signals.c', 'trap'));
});

test('a command that runs to a line passes the signals on the way', async () => {
  const place = `signals.c:${lineOf('signals.c', 'handled')}`;
  const args = ['tensor', '--json', '--break', place, '--expr', '&handled', '--shape', '1', '--', program, 'handle'];
  expect((await warplens(args)).json.max).toBe(4);
});

test('a signal waits through a step and arrives once, and breakpoints and steps send none', async () => {
  const engine = await launch('handle');
  await engine.call(addBreakpoint, { place: parsePlace(`signals.c:${lineOf('signals.c', 'handled')}`) });
  expect((await engine.go()).stop.signal.name).toBe('SIGINT');
  expect((await engine.go('over-instruction')).stop.reason).toBe('step');
  const stops = [];
  while ((await engine.go()).stop) stops.push(engine.state.stop.signal?.name ?? engine.state.stop.reason);
  expect(stops).toEqual(['SIGTRAP', 'SIGTRAP', 'SIGUSR1', 'breakpoint']);
  expect(engine.state.exit).toEqual({ exitCode: 4 });
});

test.for([
  ['continue', { signal: 'SIGTRAP' }],
  ['signal 0', { exitCode: 0 }],
])("the console's `%s` ends a program that has trapped with %o", async ([line, exit]) => {
  const engine = await launch('trap');
  await engine.go();
  await engine.call(runConsoleCommand, { line });
  expect((await engine.halted()).exit).toEqual(exit);
});

test.for(['stuck', 'sigwait', 'signalfd'])('Pause never reaches the program, and Ctrl+C does: %s', async (mode) => {
  const engine = await running(mode);
  for (let round = 0; round < 3; round++) {
    await engine.call(pause);
    expect((await engine.halted()).stop?.reason).toBe('pause');
    await engine.call(resume, { action: 'continue' });
  }
  await engine.call(writeTerminal, { text: '\x03' });
  if ((await engine.halted()).stop) await engine.go();
  expect(engine.state.exit).toEqual(mode === 'stuck' ? { signal: 'SIGINT' } : { exitCode: 7 });
});

test("the console's interrupt does not reach the program", async () => {
  const engine = await running('stuck');
  await engine.session.gdb.send('-interpreter-exec console interrupt');
  await engine.halted();
  expect(engine.session.control.heldSignal).toBeUndefined();
});

test('detaching does not shut down a process that waits for SIGINT', async () => {
  const child = spawn(program, ['sigwait']);
  onTestFinished(() => void child.kill('SIGKILL'));
  const exit = once(child, 'exit');
  await once(child.stdout, 'data');
  const engine = await newEngine().open({ kind: 'attach', pid: child.pid });
  await engine.call(resume, { action: 'continue' });
  await engine.call(endSession);
  child.kill('SIGTERM');
  expect(await exit).toEqual([null, 'SIGTERM']);
});
