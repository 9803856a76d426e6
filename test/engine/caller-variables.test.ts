import { expect, test } from 'vitest';
import { savesIn } from '../../main/engine/backends/cuda-gdb/values/skipped-calls';
import { describeTensor } from '../../protocol/memory';
import { stackFrames } from '../../protocol/session';
import { evaluateExpression, listVariables, previewValues, variableTree } from '../../protocol/variables';
import { gpu } from '../support/engine';
import { layersMeanings } from '../support/layers';
import { sweep, textsOf } from '../support/sweeps';
import { newEngine } from '../support/vitest';

test('a pointer in a caller’s frame is the caller’s, though the callee has reused its registers', async () => {
  const engine = await newEngine().openDump('scopes');
  const thread = gpu([0, 0, 0], [1, 3, 0], 1);
  const [inFill, inKernel] = [2, 3].map((frame) => engine.here({ thread, frame }));
  const value = async (expression, here = inFill) =>
    (await engine.call(evaluateExpression, { ...here, expression })).value;

  // The thread's own `tank`, which the kernel has in local memory.
  const offset = (await value('&tank', inKernel)).text.slice(-6);
  const variables = await engine.call(listVariables, inFill);
  expect(variables[0]).toMatchObject({ name: 'this', value: { text: expect.stringMatching(`^0x7.*${offset}$`) } });
  for (const expression of ['level', 'this->level', '(*this).level + 0 * sizeof("level")'])
    expect(await value(expression)).toEqual({ state: 'available', text: '425' });
  const [tree] = await engine.call(variableTree, { ...inFill, expressions: ['this'], open: { '/this': 0 } });
  expect(tree.children.map(({ variable }) => [variable.ref.expression, variable.value.text])).toEqual([
    ['this->level', '425'],
  ]);
  expect(await engine.call(previewValues, { ...inFill, expressions: ['*this'] })).toEqual([
    ['*this', { state: 'available', text: '{level = 425}' }],
  ]);
  const { tensor } = await engine.call(describeTensor, { ...inFill, expression: 'this', view: {} });
  expect(tensor.layout.address).toMatch(new RegExp(`${offset}$`));
});

test('a reference in a caller’s frame is read, alone, in an expression and across threads', async ({ skip }) => {
  const engine = await newEngine().openDump('scopes');
  skip(engine.state.debugger.version === '12.4', 'cuda-gdb 12.4 follows no reference on the GPU.');
  const thread = gpu([0, 0, 0], [1, 3, 0], 1);
  const inFill = engine.here({ thread, frame: 2 });
  const { value } = await engine.call(evaluateExpression, { ...inFill, expression: 'level * share' });
  expect(value).toEqual({ state: 'available', text: '2656.25' });
  const share = (await engine.call(listVariables, inFill)).find(({ name }) => name === 'share');
  expect(share).toMatchObject({ type: 'const float &', value: { state: 'available', text: '6.25' } });
  const lanes = textsOf(await sweep(engine, 'share', { kind: 'warp', thread }, inFill));
  expect(lanes.slice(24, 27)).toEqual(['6', '6.25', '6.5']);
});

test('a caller’s variables are its own below an inlined call, where cuda-gdb stops unwinding', async ({ skip }) => {
  const engine = await newEngine().openDump('layers');
  skip(engine.state.debugger.version === '12.4', 'cuda-gdb 12.4 follows no reference on the GPU.');
  const thread = gpu(1, 2);
  const { frames } = await engine.call(stackFrames, { stop: engine.state.stop.id, thread });
  for (const [frame, expression, textOf] of layersMeanings(frames, 48)) {
    const here = engine.here({ thread, frame });
    const texts = (from, length) => [expression, frame, ...Array.from({ length }, (_, at) => textOf(from + at))];
    // Only cuda-gdb knows the comma operator.
    for (const spelt of [expression, `(0, ${expression})`]) {
      const block = textsOf(await sweep(engine, spelt, { kind: 'block', thread }, here));
      expect([expression, frame, ...block]).toEqual(texts(48, 48));
    }
    if (expression === 'particle') continue;
    const { value } = await engine.call(evaluateExpression, { ...here, expression });
    expect([expression, frame, value.text]).toEqual(texts(50, 1));
  }

  const inKernel = engine.here({ thread, frame: frames.at(-1).level });
  const variables = await engine.call(listVariables, inKernel);
  expect(Object.fromEntries(variables.map(({ name, value }) => [name, value?.text ?? value?.state]))).toMatchObject({
    id: '50',
    share: '12.5',
    byte: "50 '2'",
    a: '50.5',
    n: '63.5',
    sum: 'optimized-out',
  });
  const [tree] = await engine.call(variableTree, { ...inKernel, expressions: ['particle'], open: { '/particle': 0 } });
  expect(tree.children.map(({ variable }) => variable.value?.text)).toEqual([undefined, '-2', 'true', 'gas']);
  const value = async (expression) => (await engine.call(evaluateExpression, { ...inKernel, expression })).value;
  expect([(await value('sum')).state, (await value('$R27')).state]).toEqual(['optimized-out', 'unreadable']);
});

test('only a store that surely comes first says where a register is saved', () => {
  const code = [
    ...['IADD3 R1,R1,-0x20,RZ', 'STL.64 [R1+0x8],R16', 'MOV R18,R4', 'STL [R1],R18', 'STL [R1+0x4],R16'],
    ...['@P0 STL [R1+0x10],R19', '@!P0 BRA 0x80', 'STL [R1+0x14],R20'],
  ];
  expect(Object.fromEntries(savesIn(code))).toStrictEqual({
    $R16: 8,
    $R17: 12,
    $R18: undefined,
    $R19: undefined,
    $R20: undefined,
  });
});
