import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { pythonThreads } from '../../main/engine/inspect/python';
import { listHostThreads } from '../../protocol/focus';
import { pythonStack } from '../../protocol/host-stacks';
import { pythonEnvironment, pythonFixture, pythons } from '../support/python';
import { newEngine } from '../support/vitest';

const brief = (frames) => frames.map(({ file, line, function: name }) => [file, line, name]);
/** The main thread's first. */
const told = (output) => (output.match(/^{.*}(?=\r?\n)/gm) ?? []).map((line) => JSON.parse(line)).reverse();

if (pythons.length === 0) test.skip('Python frames (python3 is not installed)');

describe.each(pythons)('$name', ({ path, known }) => {
  test('the threads of a process that waits are read without a debugger', async () => {
    const child = spawn(path, [pythonFixture('waits.py')], { env: pythonEnvironment() });
    onTestFinished(() => child.kill());
    let output = '';
    child.stdout.on('data', (text) => {
      output += text;
    });
    await expect.poll(() => told(output).length, { timeout: 20_000 }).toBe(2);
    await expect.poll(() => readFileSync(`/proc/${child.pid}/status`, 'utf8')).toMatch(/^State:\sS/m);
    const threads = await newEngine().withHost(undefined, (host) => pythonThreads(host, child.pid));
    expect(threads.map(({ tid, frames }) => ({ tid, stack: brief(frames) }))).toEqual(known ? told(output) : []);
  });

  test('each host thread of a stop has its frames', async () => {
    const engine = newEngine({ env: pythonEnvironment() });
    await engine.open({ kind: 'launch', program: path, args: [pythonFixture('waits.py'), '6'] });
    const { stop } = await engine.go();
    await expect.poll(() => told(engine.session.output.text()).length).toBe(2);
    const threads = await engine.call(listHostThreads, { stop: stop.id });
    const stacks = await Promise.all(
      threads.map(({ id }) => engine.call(pythonStack, { stop: stop.id, thread: { kind: 'host', id } })),
    );
    expect(stacks.map(brief)).toEqual(told(engine.session.output.text()).map(({ stack }) => (known ? stack : [])));
  });
});

test('a process that has no Python, or has gone, has no Python threads', async () => {
  const read = (pid) => newEngine().withHost(undefined, (host) => pythonThreads(host, pid));
  expect([await read(process.pid), await read(2 ** 30)]).toEqual([[], []]);
});
