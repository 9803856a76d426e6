import { runConsoleCommand } from '../../protocol/console';
import { listHostThreads, listKernels, neighbourOf } from '../../protocol/focus';
import { select, stackFrames } from '../../protocol/session';
import { assignVariable, evaluateExpression, listVariables, variableTree } from '../../protocol/variables';
import { expect, gpuThread, test } from '../support/gpu';
import { sweep, textsOf } from '../support/sweeps';

test('values stay true between the GPU and the host, and can be edited', async ({ gpu }) => {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build('tour.cu') });
  const value = async (expression) => (await engine.call(evaluateExpression, { ...engine.here(), expression })).value;
  const text = async (expression) => (await value(expression)).text;
  const focus = (thread, frame) => engine.call(select, { stop: engine.state.stop.id, thread, frame });
  await engine.call(runConsoleCommand, { line: 'break tour.cu:43' });
  await engine.go();
  await engine.call(runConsoleCommand, { line: 'delete' });
  const { thread } = engine.state.selection;
  const { kernels } = await engine.call(listKernels, { stop: engine.state.stop.id });
  expect.soft(kernels).toMatchObject([{ name: 'matmul<16>', gridDim: [4, 4, 1], blockDim: [16, 16, 1] }]);
  const [row, column] = [1, 0].map((axis) => thread.block[axis] * 16 + thread.thread[axis]);
  expect.soft(await text('sum')).toBe(String(2 * (row + column)));
  const next = await engine.call(neighbourOf, { stop: engine.state.stop.id, thread, unit: 'lane', direction: 1 });
  expect.soft(next.thread).toEqual([thread.thread[0] + 1, thread.thread[1], 0]);

  const [main] = await engine.call(listHostThreads, { stop: engine.state.stop.id });
  expect.soft((await focus({ kind: 'host', id: main.id })).frame).toMatchObject({ function: 'main' });
  expect.soft(await text('n')).toBe('64');
  expect.soft(await text('da.data[5]')).toBe('5');
  expect.soft(await text('*db.data + da.data[65]')).toBe('4');
  expect.soft(await value('gains[1]')).toMatchObject({ state: 'unreadable' });
  expect.soft(await value('halves[0]')).toMatchObject({ state: 'unreadable' });
  expect.soft(await value('((int *)da.data)[1]')).toMatchObject({ state: 'unreadable' });
  const [pointer] = await engine.call(variableTree, {
    ...engine.here(),
    expressions: ['da.data'],
    open: { '/da.data': 0 },
  });
  expect.soft(pointer.children.slice(0, 3).map((child) => child.variable?.value.text)).toEqual(['0', '1', '2']);

  await focus(thread);
  await engine.call(assignVariable, { ...engine.here(), ref: { expression: 'sum', path: [] }, value: '700' });
  expect.soft(await text('sum')).toBe('700');
  // A look at the host must not take the step there.
  await engine.call(stackFrames, { stop: engine.state.stop.id, thread: { kind: 'host', id: main.id } });
  const { selection } = await engine.go('over');
  expect
    .soft([selection.thread.block, selection.thread.thread, selection.frame.line])
    .toEqual([thread.block, thread.thread, 44]);
  await expect(focus(gpuThread(99, 0))).rejects.toMatchObject({ code: 'no-such-thread' });
  expect((await engine.go()).exit).toEqual({ exitCode: 0 });
});

test('a caller’s variables of every width are its own', async ({ gpu }) => {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build('callers.cu') });
  await engine.call(runConsoleCommand, { line: 'break callers.cu:10' });
  await engine.go();
  const thread = gpuThread(0, 5);
  await engine.call(select, { stop: engine.state.stop.id, thread, frame: 1 });
  const variables = await engine.call(listVariables, engine.here());
  expect.soft(Object.fromEntries(variables.map(({ name, value }) => [name, value.text]))).toMatchObject({
    wide: String(2 ** 40 + 5),
    real: '5.5',
    narrow: '-8',
  });
  const { value } = await engine.call(evaluateExpression, { ...engine.here(), expression: '*slot + real' });
  expect.soft(value.text).toBe('110.5');
  const inWarp = async (expression) =>
    textsOf(await sweep(engine, expression, { kind: 'warp', thread }, engine.here()));
  expect.soft(await inWarp('real')).toEqual(Array.from({ length: 32 }, (_, lane) => `${lane}.5`));
  expect.soft(await inWarp('slot - out')).toEqual(Array.from({ length: 32 }, (_, lane) => `${lane}`));
  const assign = (expression) =>
    engine.call(assignVariable, { ...engine.here(), ref: { expression, path: [] }, value: '1' });
  await expect(assign('wide')).rejects.toThrow(/cannot change wide/);
  await assign('slot[0]');
  expect((await inWarp('*slot')).slice(4, 7)).toEqual(['104', '1', '106']);
});
