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

  // cuda-gdb names no register for a reference. 12.9 reads it by itself, and 12.4 cannot.
  const share = await value('share');
  const lanes = textsOf(await sweep(engine, 'share', { kind: 'warp', thread }, inFill)).slice(24, 26);
  expect(lanes).toEqual(['6', '6.25']);
  if (share.state === 'available') expect(share.text).toBe('6.25');
  if (!engine.state.debugger.version.startsWith('12.')) expect(share.reason).toMatch(/cannot read share truly/);
});
