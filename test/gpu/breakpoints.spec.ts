import {
  addBreakpoint,
  breakpoints,
  changeBreakpoint,
  removeBreakpoints,
  setBreakOn,
} from '../../protocol/breakpoints';
import { readConsole } from '../../protocol/console';
import { restartSession, runToLine } from '../../protocol/session';
import { evaluateExpression } from '../../protocol/variables';
import { CASES_FOLDER } from '../support/cases';
import { casePath, lineOf } from '../support/files';
import { expect as strictly, test } from '../support/gpu';

const expect = strictly.configure({ soft: true });

const lineTagged = (tag) => lineOf(casePath('helpers.cu'), tag);
const launch = async (gpu, name = 'helpers.cu', flags = undefined) => {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build(name, flags) });
  const at = (line, file = gpu.source(name)) => ({ kind: 'line', file, line: Number(line) || lineTagged(line) });
  return { engine, at, add: (line, options = {}) => engine.call(addBreakpoint, { place: at(line), ...options }) };
};
const where = ({ selection }) => ({ ...selection?.thread, line: selection?.frame.line });

test('conditions set before the run fire in device functions', async ({ gpu }) => {
  const { engine, add } = await launch(gpu);
  await add('doubled', { condition: 'x == 70' });
  await add('shifted', { condition: 'blockIdx.x == 1 && threadIdx.x == 6' });
  expect(engine.latest(breakpoints).map(({ state }) => state)).toEqual(['waiting', 'waiting']);

  const thread = { block: [1, 0, 0], thread: [6, 0, 0] };
  expect(where(await engine.go())).toMatchObject({ ...thread, line: lineTagged('doubled') });
  expect(engine.latest(breakpoints).map(({ state }) => state)).toEqual(['bound', 'bound']);
  expect(where(await engine.go())).toMatchObject({ ...thread, line: lineTagged('shifted') });
  expect((await engine.go()).status).toBe('exited');
});

test('a device line does not stop in main, and a wrong condition is reported', async ({ gpu }) => {
  const { engine, add } = await launch(gpu);
  await add('call', { condition: 'nosuch == 1' });
  await add('shifted');
  expect(where(await engine.go())).toMatchObject({ kind: 'gpu', line: lineTagged('shifted') });
  expect(engine.latest(breakpoints)).toMatchObject([
    { state: 'cannot-bind', reason: expect.stringMatching(/condition/) },
    { state: 'bound', hits: 1 },
  ]);
});

test('break for a block, a warp and a thread', async ({ gpu }) => {
  const { engine, add } = await launch(gpu, 'tour.cu');
  const [block, thread] = [
    [1, 2, 0],
    [5, 3, 0],
  ];
  let { id } = await add(29, { only: { unit: 'block', block, thread } });
  expect(where(await engine.go())).toMatchObject({ block, line: 29 });
  await engine.call(removeBreakpoints, { ids: [id] });

  ({ id } = await add(38, { only: { unit: 'warp', block, thread } }));
  expect(where(await engine.go())).toMatchObject({ block, thread: [0, 2, 0], line: 38 });
  await engine.call(changeBreakpoint, { id, only: { unit: 'thread', block, thread } });
  expect(where(await engine.go())).toMatchObject({ block, thread, line: 38 });
  expect((await engine.call(evaluateExpression, { ...engine.here(), expression: 'row' })).value.text).toBe('35');
});

test('a log point in a call that is stepped over', async ({ gpu }) => {
  const { engine, add, at } = await launch(gpu);
  const { id } = await add('call', { condition: 'i == 70' });
  await engine.go();
  await engine.call(removeBreakpoints, { ids: [id] });
  await add('doubled returns', { logMessage: 'twice is {twice}', condition: 'x == 70' });
  const stepped = await engine.go('over');
  expect(where(stepped)).toMatchObject({ block: [1, 0, 0], line: lineTagged('store') });
  expect(stepped.stop?.reason).toBe('step');
  const logged = (await engine.call(readConsole, { count: 100 })).filter(({ text }) => text.includes('twice is'));
  expect(logged.map(({ text }) => text.trim())).toEqual(['[block (1,0,0), thread (6,0,0)] twice is 140']);
  await engine.call(runToLine, at('shifted'));
  expect(where(await engine.halted())).toMatchObject({ kind: 'gpu', line: lineTagged('shifted') });
});

test('run to a device line before the run, and an instruction breakpoint after a restart', async ({ gpu }) => {
  const { engine, at } = await launch(gpu);
  await engine.call(runToLine, at('shifted'));
  expect(where(await engine.halted())).toMatchObject({ kind: 'gpu', line: lineTagged('shifted') });
  const { address } = engine.state.selection.frame;
  const { place } = await engine.call(addBreakpoint, { place: { kind: 'address', address } });
  expect(place).toMatchObject({ kind: 'instruction', gpu: true });

  await engine.call(restartSession);
  expect(where(await engine.halted())).toMatchObject({ kind: 'gpu' });
  const pc = await engine.call(evaluateExpression, { ...engine.here(), expression: '$pc' });
  expect(pc.value.text).toContain(`+${place.offset}>`);
  expect(engine.latest(breakpoints)).toMatchObject([
    { place, hits: 1, locations: [{ address: engine.state.selection?.frame.address }] },
  ]);
});

test('break on a launch, on a function and on an API error', async ({ gpu }) => {
  const { engine } = await launch(gpu);
  await engine.call(setBreakOn, { kernelLaunch: true });
  const place = { kind: 'function', name: 'doubled' };
  const { id, state } = await engine.call(addBreakpoint, { place, condition: 'threadIdx.x == 7' });
  expect(state).toBe('waiting');
  expect((await engine.go()).stop?.reason).toBe('kernel-launch');
  expect(where(await engine.go())).toMatchObject({ thread: [7, 0, 0], line: lineTagged('doubled') });
  expect(engine.latest(breakpoints)).toMatchObject([{ state: 'bound' }]);

  await engine.call(removeBreakpoints, { ids: [id] });
  await engine.call(setBreakOn, { kernelLaunch: false, apiError: true });
  await engine.call(restartSession);
  expect((await engine.halted()).stop?.reason).toBe('api-error');
});

test('a kernel breakpoint binds where only the host code has a mapped path', async ({ gpu }) => {
  const flags = ['-g', '-G', '-arch=native', `-Xcompiler=-fdebug-prefix-map=${CASES_FOLDER}=/workspace`];
  const engine = gpu.engine();
  await engine.open({ kind: 'launch', program: await gpu.build('helpers.cu', flags), sourceFolders: [CASES_FOLDER] });
  await engine.call(addBreakpoint, {
    place: { kind: 'line', file: '/workspace/helpers.cu', line: lineTagged('call') },
  });
  expect(where(await engine.go())).toMatchObject({ kind: 'gpu', line: lineTagged('call') });
});
