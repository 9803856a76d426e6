import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { buildHostProgram, tracerOf } from '../support/files';
import { expect, test } from '../support/window';

test("the program has its exported functions, and Continue delivers the program's trap", async ({ open }) => {
  const env = { 'log.level': 'debug', 'BASH_FUNC_module%%': '() { echo loaded; }' };
  const window = await open(['--args', buildHostProgram('signals.c'), 'trap'], { env });
  await window.until('ready');
  await window.step('F5');
  await expect(window.statusText).toContainText('SIGTRAP, Trace/breakpoint trap. Continue delivers it');
  await window.screenshot('own-signal');
  await window.console('info proc');
  const [, pid] = /process (\d+)/.exec(
    await window
      .panel('console')
      .getByText(/^process \d+/)
      .textContent(),
  );
  expect(readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0')).toEqual(
    expect.arrayContaining(Object.entries(env).map((pair) => pair.join('='))),
  );
  await window.page.keyboard.press('F5');
  await window.until('exited');
  await expect(window.statusText).toContainText('SIGTRAP');
});

test('what a dead cuda-gdb has left in an attached process is shown', async ({ open }) => {
  const child = spawn(buildHostProgram('service.c', ['-ldl']));
  try {
    await once(child.stdout, 'data');
    const window = await open(['--pid', String(child.pid)]);
    await window.until('stopped');
    await window.console('watch -l served');
    await window.page.keyboard.press('F5');
    await window.until('running');
    process.kill(tracerOf(child.pid), 'SIGKILL');
    await expect(window.page.getByText(/a hardware watchpoint or breakpoint could not be taken out/)).toBeVisible();
    await window.screenshot('left-behind');
  } finally {
    child.kill('SIGKILL');
  }
});
