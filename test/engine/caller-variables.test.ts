import { expect, test } from 'vitest';
import { describeTensor } from '../../protocol/memory';
import { evaluateExpression, listVariables, previewValues, variableTree } from '../../protocol/variables';
import { gpu } from '../support/engine';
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
