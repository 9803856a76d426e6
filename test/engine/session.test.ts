import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync } from 'node:fs';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { readConsole, runConsoleCommand } from '../../protocol/console';
import { listHostThreads } from '../../protocol/focus';
import { endSession, pause, restartSession, resume, select, sessionState } from '../../protocol/session';
import { listProcesses } from '../../protocol/start';
import { writeTerminal } from '../../protocol/terminal';
import { evaluateExpression } from '../../protocol/variables';
import { buildHostProgram, folderWith, isAlive, lineOf, parentOf } from '../support/files';
import { newEngine } from '../support/vitest';

let program;
beforeAll(() => {
  program = buildHostProgram('host.cpp');
});

const launch = (args, more = {}, options = {}) => newEngine(options).open({ kind: 'launch', program, args, ...more });
const output = (engine) => expect.poll(() => engine.session.output.text());
const transcript = async (engine) =>
  (await engine.call(readConsole, { count: 100 })).map(({ text }) => text).join('\n');

async function idling() {
  const engine = await launch(['idle']);
  await engine.call(resume, { action: 'continue' });
  await output(engine).toContain('idling');
  return engine;
}

async function paused(engine) {
  await engine.call(pause);
  return engine.halted();
}

test("a sleeping loop pauses in the user's own frame, and its threads can be visited", async () => {
  const engine = await idling();
  const { stop, selection } = await paused(engine);
  expect([stop.reason, selection.frame.function]).toEqual(['pause', 'idle']);
  const other = (await engine.call(listHostThreads, { stop: stop.id })).find(({ id }) => id !== selection.thread.id);
  expect((await engine.call(select, { stop: stop.id, thread: { kind: 'host', id: other.id } })).thread.id).toBe(
    other.id,
  );
  await expect(engine.call(select, { stop: stop.id, thread: { kind: 'host', id: 99 } })).rejects.toMatchObject({
    code: 'no-such-thread',
  });
  expect(engine.state.selection.thread.id).toBe(other.id);
});

test('ten fast steps never overlap', async () => {
  const engine = await launch(['count']);
  await engine.session.gdb.send(`-break-insert -t host.cpp:${lineOf('host.cpp', 'count')}`);
  await engine.go();
  const presses = await Promise.allSettled(Array.from({ length: 10 }, () => engine.call(resume, { action: 'over' })));
  expect(presses.map(({ reason }) => reason?.code)).toEqual([undefined, ...Array(9).fill('wrong-state')]);
  await engine.halted();
  expect((await engine.call(evaluateExpression, { ...engine.here(), expression: 'total' })).value.text).toBe('1');
});

test('a step that cuda-gdb refuses leaves the program stopped', async () => {
  const engine = await launch([], { stopAtEntry: true });
  expect((await engine.go()).stop.reason).toBe('entry');
  await expect(engine.call(resume, { action: 'out' })).rejects.toThrow(/outermost/);
  expect((await engine.go('over')).stop.reason).toBe('step');
});

test('a signal stop shows the line that crashed', async () => {
  const engine = await launch(['crash']);
  const { stop, selection } = await engine.go();
  expect([stop.signal.name, selection.frame.line]).toEqual(['SIGSEGV', lineOf('host.cpp', 'crash')]);
  expect((await engine.go()).exit).toEqual({ signal: 'SIGSEGV' });
});

test('the program cannot forge MI, and reads what the user types', async () => {
  const engine = await launch(['ask']);
  await engine.call(resume, { action: 'continue' });
  await output(engine).toBe('^done,x="1"');
  await engine.call(writeTerminal, { text: 'héllo\r' });
  expect((await engine.halted()).exit).toEqual({ exitCode: 0 });
  await output(engine).toContain('heard héllo');
});

test('arguments, folder and environment arrive exactly', async () => {
  const args = ['a b', '$HOME', '*.cu', 'a;b', '', "it's", 'two\nlines', '>x', '文'];
  const cwd = folderWith({
    'a.cu': '',
    env: '\ufeff# settings\r\nexport A=1 # one\r\nB="x # y"\r\nunset HOME\r\nE=lost\r\n',
  });
  const engine = await launch(['echo', ...args], { cwd, envFile: `${cwd}/env`, env: { E: ' a b', F: '$(id)' } });
  expect((await engine.go()).exit).toEqual({ exitCode: 9 });
  await output(engine).toMatch(/^descriptors .* end$/m);
  const printed = engine.session.output.text();
  expect(printed.startsWith(`${args.map((argument) => `[${argument}]\n`).join('')}${cwd}\n`)).toBe(true);
  const { env } = await engine.session.host.context();
  expect(printed.split('\n')).toEqual(
    expect.arrayContaining(['A=1', 'B=x # y', 'E= a b', 'F=$(id)', `PATH=${env.PATH}`]),
  );
  expect(printed).not.toMatch(/^HOME=/m);
});

test.for([
  ['is killed', (engine) => process.kill(parentOf(engine.state.pid), 'SIGKILL'), /cuda-gdb/, /^/],
  [
    'has an internal error',
    (engine) => engine.call(runConsoleCommand, { line: 'maint internal-error x' }),
    /cuda-gdb/,
    /internal-error/,
  ],
])(
  'a debugger that %s is reported, takes its program along, and can be restarted',
  async ([, harm, message, lastWords]) => {
    const engine = await idling();
    const { pid } = await paused(engine);
    await harm(engine);
    const { problem } = await engine.until(sessionState, (state) => state.status === 'failed');
    expect(problem).toMatchObject({ code: 'debugger-died', message: expect.stringMatching(message) });
    expect(problem.detail ?? '').toMatch(lastWords);
    await expect.poll(() => isAlive(pid)).toBe(false);
    await engine.call(restartSession);
    await output(engine).toContain('idling');
  },
);

test('closing leaves no process and no file', async () => {
  const engine = await idling();
  const pids = [engine.state.pid, parentOf(engine.state.pid)];
  const scratch = await engine.session.host.scratch();
  await engine.close();
  await expect.poll(() => [...pids.map(isAlive), existsSync(scratch)]).toEqual([false, false, false]);
});

const hiddenContinue = () => `source ${folderWith({ go: 'continue\n' })}/go`;

test('the console runs the program without deafening the debugger, and keeps its channel clean', async () => {
  const engine = await launch(['idle']);
  await engine.call(runConsoleCommand, { line: 'run' });
  await output(engine).toContain('idling');
  await paused(engine);
  await engine.call(runConsoleCommand, { line: hiddenContinue() });
  await engine.until(sessionState, (state) => state.status === 'running');
  expect((await paused(engine)).stop.reason).toBe('pause');
  for (const line of ['define x', `shell printf '*stopped,reason="exited"\\n'`, 'print descend(3)', 'bogus'])
    await engine.call(runConsoleCommand, { line });
  expect(await transcript(engine)).toMatch(
    /reads further lines.*\*stopped,reason="exited".*\$1 = 3\nbogus\nUndefined command[^\n]*$/s,
  );
  expect(engine.state.status).toBe('stopped');
  await engine.call(runConsoleCommand, { line: 'kill' });
  expect(engine.state.status).toBe('exited');
});

test('a hidden `continue` can be paused though its two records arrive apart', async () => {
  const { path } = (await launch(['idle'])).state.debugger;
  const apart = `while IFS= read -r line; do printf '%s\\n' "$line"; case $line in *^running) sleep 0.3;; esac; done`;
  const slow = `${folderWith({ gdb: `#!/bin/sh\n${path} "$@" | ${apart}\n` })}/gdb`;
  chmodSync(slow, 0o755);
  const engine = await launch(['idle'], { debugger: slow });
  await engine.call(resume, { action: 'continue' });
  await output(engine).toContain('idling');
  await paused(engine);
  await engine.call(runConsoleCommand, { line: hiddenContinue() });
  expect((await paused(engine)).stop.reason).toBe('pause');
});

test.for(['paused', 'running'])(
  'a process is found, attached to, and left alive when detached while %s',
  async (when) => {
    const child = spawn(program, ['idle']);
    onTestFinished(() => void child.kill('SIGKILL'));
    await once(child.stdout, 'data');
    const engine = newEngine();
    expect(await engine.call(listProcesses, {})).toContainEqual({
      pid: child.pid,
      user: expect.any(String),
      command: `${program} idle`,
      usesCuda: false,
    });
    await engine.open({ kind: 'attach', pid: child.pid });
    expect([engine.state.stop.reason, engine.state.selection.frame.function]).toEqual(['attach', 'idle']);
    if (when === 'running') await engine.call(resume, { action: 'continue' });
    await engine.call(endSession);
    await engine.open({ kind: 'attach', pid: child.pid });
    expect(engine.state.selection.frame.function).toBe('idle');
  },
);

test('a process that has loaded the CUDA driver is marked', async () => {
  const folder = folderWith({ 'driver.c': 'int cuInit(int flags) { return flags; }\n' });
  const library = `${folder}/libcuda.so.1`;
  buildHostProgram(`${folder}/driver.c`, ['-shared', '-fPIC', '-o', library]);
  const child = spawn(program, ['idle'], { env: { LD_PRELOAD: library } });
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  expect((await newEngine().call(listProcesses, {})).find(({ pid }) => pid === child.pid).usesCuda).toBe(true);
});
