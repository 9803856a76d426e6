import { addBreakpoint } from '../../protocol/breakpoints';
import { readConsole } from '../../protocol/console';
import { listHostThreads } from '../../protocol/focus';
import { tensorStats } from '../../protocol/memory';
import { select } from '../../protocol/session';
import { assignVariable, evaluateExpression, listVariables } from '../../protocol/variables';
import { casePath, lineOf } from '../support/files';
import { gpuThread, expect as strictly, test } from '../support/gpu';
import { readingsOf, sweep, textsOf } from '../support/sweeps';
import { readTensor } from '../support/tensors';

const expect = strictly.configure({ soft: true });
const REFUSED = { state: 'unreadable', reason: expect.stringContaining('last 4 KiB') };
const warp = { kind: 'warp', thread: gpuThread(0, 0) };

async function launch(gpu) {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build('large_array.cu') });
  const at = (tag) => ({
    kind: 'line',
    file: gpu.source('large_array.cu'),
    line: lineOf(casePath('large_array.cu'), tag),
  });
  return {
    engine,
    add: (tag, options = {}) => engine.call(addBreakpoint, { place: at(tag), ...options }),
    value: async (expression) => (await engine.call(evaluateExpression, { ...engine.here(), expression })).value,
    focus: (thread, frame = undefined) => engine.call(select, { stop: engine.state.stop.id, thread, frame }),
  };
}

test('a log point never prints zero for what cannot be read', async ({ gpu }) => {
  const { engine, add } = await launch(gpu);
  await add('first', { logMessage: 'got {data[5]}|{((short*)data)[2]}|{data[99999999]}|{data[n - 1]}' });
  expect((await engine.go()).exit).toEqual({ exitCode: 0 });
  const [line] = (await engine.call(readConsole, { count: 100 })).filter(({ text }) => text.includes('] got '));
  const unread = expect.stringMatching(/^<.*(Cannot access|last 4 KiB).*>$/);
  expect(line.text.trim().split('] got ')[1].split('|')).toEqual(['105', '101', unread, '1000099']);
});

test('a sweep is fenced at a stop where only the host was selected', async ({ gpu }) => {
  const { engine, add, value, focus } = await launch(gpu);
  await add('first');
  await engine.go();
  expect((await value('name')).text).toMatch(/^0x\w+$/);
  const [main] = await engine.call(listHostThreads, { stop: engine.state.stop.id });
  await focus({ kind: 'host', id: main.id });
  // A write renews the stop, and the fence goes with the old one.
  await engine.call(assignVariable, { ...engine.here(), ref: { expression: 'name', path: [] }, value: 'name' });
  expect(engine.state.selection.thread.kind).toBe('host');
  const last = readingsOf(await sweep(engine, 'data[100 * n]', warp, engine.here()));
  expect(last.map(({ value }) => value)).toEqual(Array(32).fill(REFUSED));
  expect(textsOf(await sweep(engine, 'data[threadIdx.x]', warp, engine.here())).slice(0, 2)).toEqual(['100', '101']);

  expect((await value('name')).text).toMatch(/^0x\w+$/);
  expect(await value('data[7]')).toEqual({ state: 'available', text: '107' });
  expect(await value('data[99999999]')).toEqual(REFUSED);
});

test('the last page of a large allocation is read, as it is at each stop', async ({ gpu }) => {
  const { engine, add, value } = await launch(gpu);
  const available = (text) => ({ state: 'available', text });
  await add('first');
  await add('done');
  await engine.go();
  const last = textsOf(await sweep(engine, 'data[n - 1 - threadIdx.x]', warp, engine.here()));
  expect(last).toEqual(Array.from({ length: 32 }, (_, lane) => `${1_000_099 - lane}`));
  expect(await value('data[n - 1] - data[0]')).toEqual(available('999999'));
  expect(await value('data[n]')).toEqual(REFUSED);
  const assign = (value) =>
    engine.call(assignVariable, { ...engine.here(), ref: { expression: 'data[1]', path: [] }, value });
  await expect(assign('data[100 * n]')).rejects.toThrow('has no value');
  await assign('data[n - 1]');
  expect(await value('data[1]')).toEqual(available('1000099'));
  expect((await readTensor(engine, 'data + 999422', { shape: '4' })).values.join()).toBe('999522,999523,999524,999525');
  const { values, tensor } = await readTensor(engine, 'data + n - 2', { shape: '3' });
  expect(values).toEqual(['1000098', '1000099', '?']);
  expect((await engine.call(tensorStats, tensor)).unreadable.reason).toContain('outside every allocation');

  // The kernel has changed one element, and looking has changed none.
  await engine.go();
  expect([await value('data[999999]'), await value('data[999998]')]).toEqual([available('-7'), available('1000098')]);
  expect((await engine.go()).exit).toEqual({ exitCode: 0 });
});

test('references in a caller’s frame are read and written', async ({ gpu }) => {
  const { engine, add, value, focus } = await launch(gpu);
  await add('inside');
  await engine.go();
  await focus(gpuThread(0, 5), 1);
  const variables = await engine.call(listVariables, engine.here());
  expect(Object.fromEntries(variables.map(({ name, value }) => [name, value.text]))).toMatchObject({
    element: '105',
    factor: '5.5',
  });
  await engine.call(assignVariable, { ...engine.here(), ref: { expression: 'element', path: [] }, value: '7' });
  expect(await value('element * factor')).toEqual({ state: 'available', text: '38.5' });
  expect(textsOf(await sweep(engine, 'element', warp, engine.here())).slice(4, 7)).toEqual(['104', '7', '106']);
});
