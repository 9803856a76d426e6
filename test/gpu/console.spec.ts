import { addBreakpoint, breakpoints, removeBreakpoints } from '../../protocol/breakpoints';
import { readConsole, runConsoleCommand } from '../../protocol/console';
import { pause, runToLine, sessionState } from '../../protocol/session';
import { readTerminal } from '../../protocol/terminal';
import { casePath, lineOf } from '../support/files';
import { expect as strictly, test } from '../support/gpu';

const expect = strictly.configure({ soft: true });

const lineTagged = (tag) => lineOf(casePath('helpers.cu'), tag);
const where = ({ selection }) => ({ ...selection?.thread, line: selection?.frame.line });

async function launch(gpu) {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build('helpers.cu') });
  const at = (line) => ({ kind: 'line', file: gpu.source('helpers.cu'), line });
  const type = async (line) => {
    await engine.call(runConsoleCommand, { line });
    return engine.halted();
  };
  return {
    engine,
    at,
    type,
    add: (tag, options) => engine.call(addBreakpoint, { place: at(lineTagged(tag)), ...options }),
  };
}

test("the console's steps pass a log point in a kernel", async ({ gpu }) => {
  const { engine, add, type } = await launch(gpu);
  const { id } = await add('call', { condition: 'i == 70' });
  await type('run');
  await engine.call(removeBreakpoints, { ids: [id] });
  await add('doubled returns', { logMessage: 'twice is {twice}', condition: 'x == 70' });
  expect(where(await type('next'))).toMatchObject({ block: [1, 0, 0], line: lineTagged('store') });
  const logged = (await engine.call(readConsole, { count: 100 })).filter(({ text }) => text.includes('twice is'));
  expect(logged.map(({ text }) => text.trim())).toEqual(['[block (1,0,0), thread (6,0,0)] twice is 140']);

  expect(where(await type(`advance ${lineTagged('shifted')}`))).toMatchObject({
    kind: 'gpu',
    line: lineTagged('shifted'),
  });
  const before = BigInt(engine.state.selection?.frame.address ?? 0);
  expect(BigInt((await type('stepi 2')).selection?.frame.address ?? 0) - before).toBe(32n);
  expect((await type('continue')).exit).toEqual({ exitCode: 0 });
});

test('a second run stops in the kernel again', { tag: '@live' }, async ({ gpu }) => {
  const { engine, add, type } = await launch(gpu);
  await add('call', { condition: 'i == 70' });
  for (let run = 0; run < 2; run++) {
    expect(where(await type('run'))).toMatchObject({ block: [1, 0, 0], thread: [6, 0, 0], line: lineTagged('call') });
    expect(engine.latest(breakpoints)).toMatchObject([{ hits: 1 }]);
    expect((await type('continue')).exit).toEqual({ exitCode: 0 });
  }
});

test('a CUDA program is paused in a call, and finishes once it is detached', { tag: '@live' }, async ({ gpu }) => {
  const { engine, at, type } = await launch(gpu);
  await engine.call(runToLine, at(32));
  await engine.halted();
  void engine.call(runConsoleCommand, { line: 'call (int)sleep(1000)' });
  await engine.until(sessionState, ({ status }) => status === 'running', AbortSignal.timeout(20_000));
  await engine.call(pause);
  expect((await engine.halted()).stop?.reason).toBe('pause');
  expect(await type('detach')).toMatchObject({ status: 'closed', abilities: { detaches: true } });
  const output = async () => Buffer.from((await engine.call(readTerminal, { from: 0 })).bytes).toString();
  await strictly.poll(output, { timeout: 15_000 }).toContain('255');
});
