import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { parsePlace } from '../../common/breakpoint-text';
import { addBreakpoint } from '../../protocol/breakpoints';
import { runConsoleCommand } from '../../protocol/console';
import { backgroundProblem } from '../../protocol/messages';
import { endSession, resume } from '../../protocol/session';
import { folderOfScripts } from '../support/fake-machine';
import { buildHostProgram, isAlive, root, tracerOf } from '../support/files';
import { startWarplens } from '../support/running-command';
import { newEngine } from '../support/vitest';

async function startService() {
  const program = buildHostProgram('service.c', ['-ldl']);
  const child = spawn(program);
  onTestFinished(() => void child.kill('SIGKILL'));
  const exit = once(child, 'exit');
  await once(child.stdout, 'readable');
  const output = text(child.stdout);
  const serveAndExit = async () => {
    child.stdin.end('\n');
    return [await exit, await output];
  };
  return { program, pid: child.pid, serveAndExit };
}

const SERVED = [[0, null], 'ready\nserved 1\n'];

async function runWithBreakpoint(pid, { target = {}, options = {}, line = undefined } = {}) {
  const engine = await newEngine(options).open({ kind: 'attach', pid, ...target });
  await engine.call(addBreakpoint, { place: parsePlace('serve') });
  if (line) await engine.call(runConsoleCommand, { line });
  await engine.call(resume, { action: 'continue' });
  return engine;
}

async function killDebugger(engine, pid) {
  const ended = once(engine.session, 'ended');
  process.kill(tracerOf(pid), 'SIGKILL');
  await ended;
}

test.for([
  ['here', {}],
  ['behind a prefix', { connection: { kind: 'prefix', command: 'env' } }],
])('a process outlives a cuda-gdb that dies, though its file was rebuilt: %s', async ([, target]) => {
  const { program, pid, serveAndExit } = await startService();
  const engine = await runWithBreakpoint(pid, { target });
  rmSync(program);
  writeFileSync(program, 'another build');
  await killDebugger(engine, pid);
  expect(engine.latest(backgroundProblem)).toBeUndefined();
  expect(await serveAndExit()).toEqual(SERVED);
});

test('a process outlives a frozen cuda-gdb that has to be killed', async () => {
  const { pid, serveAndExit } = await startService();
  const engine = await runWithBreakpoint(pid);
  process.kill(tracerOf(pid), 'SIGSTOP');
  await engine.call(endSession);
  expect(await serveAndExit()).toEqual(SERVED);
});

test('what cannot be undone is said at once', async () => {
  const { pid } = await startService();
  const env = { ...process.env, PATH: `${folderOfScripts({ dd: 'exit 1' })}:${process.env.PATH}` };
  const engine = await runWithBreakpoint(pid, { options: { env }, line: 'watch -l served' });
  await killDebugger(engine, pid);
  expect(engine.latest(backgroundProblem).message).toMatch(/breakpoints in .*service.*hardware watchpoint/);
});

test('cuda-gdb may call the driver when it detaches, which it must to let go of a GPU', async () => {
  const { pid, serveAndExit } = await startService();
  const engine = await newEngine().open({ kind: 'attach', pid });
  const sent = [];
  engine.session.gdb.on('traffic', (direction, line) => direction === 'sent' && sent.push(line.replace(/^\d+/, '')));
  await engine.call(endSession);
  expect(sent.slice(-3)).toEqual(['-gdb-set may-call-functions on', '-target-detach', '-gdb-exit']);
  expect(engine.latest(backgroundProblem)).toBeUndefined();
  expect(await serveAndExit()).toEqual(SERVED);
});

test.for([[[]], [['--via', 'env']]])('a process outlives a Warplens that is killed: %j', async ([via]) => {
  const { pid, serveAndExit } = await startService();
  const folder = folderOfScripts({ logged: 'tee "$0.log" | cuda-gdb "$@"' });
  const log = () => (existsSync(`${folder}/logged.log`) ? readFileSync(`${folder}/logged.log`, 'utf8') : '');
  const env = { ...process.env, PATH: `${process.env.PATH}:${root}/.tools/cuda-gdb/bin` };
  const args = ['--debugger', `${folder}/logged`, '--pid', String(pid), '--break', 'serve'];
  const { child } = startWarplens(['report', ...via, ...args], { env });
  await expect.poll(log).toContain('-exec-continue');
  const tracer = tracerOf(pid);
  child.kill('SIGKILL');
  await expect.poll(() => isAlive(tracer)).toBe(false);
  expect(log()).toMatch(/\n-gdb-set may-call-functions on\n$/);
  expect(await serveAndExit()).toEqual(SERVED);
});
