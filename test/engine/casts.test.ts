import { expect, test } from 'vitest';
import { describeTensor, tensorStats } from '../../protocol/memory';
import { evaluateExpression, listVariables } from '../../protocol/variables';
import { gpu } from '../support/engine';
import { sweep, textsOf } from '../support/sweeps';
import { newEngine } from '../support/vitest';

const bitsOf = (number) => String(new Int32Array(Float32Array.of(number).buffer)[0]);

async function inReduce() {
  const engine = await newEngine().openDump('frozen');
  const here = engine.here({ thread: gpu(2, 5), frame: 1 });
  const value = async (expression) => (await engine.call(evaluateExpression, { ...here, expression })).value;
  return { engine, here, value };
}

test('a cast pointer keeps its value, and the space that it points into', async () => {
  const { engine, here, value } = await inReduce();
  const halves = BigInt((await value('halves')).text);
  const expected = {
    '(char*)halves+16': `0x${(halves + 16n).toString(16)}`,
    '(int*)image.pixels': (await value('image.pixels')).text,
    '((int*)image.pixels)[128 * 256 + 128]': bitsOf(1),
    // 4 as a half is 0x4400.
    'reinterpret_cast<unsigned short *>(halves)[16]': String(0x4400),
    '*(unsigned short*)((char*)halves + 32)': String(0x4400),
    '((int*)partial)[1]': bitsOf(2001),
    '*(const int * const)(void*)&partial[threadIdx.x]': bitsOf(2005),
    '((float (*)[4])partial)[1][2]': '2006',
    '((int*)window)[2]': bitsOf(262),
    '*(int*)&image + sizeof(int*) + sizeof("(int*)x")': String(256 + 8 + 8),
  };
  const texts = await Promise.all(Object.keys(expected).map(async (one) => [one, await value(one)]));
  expect(Object.fromEntries(texts.map(([one, { text, reason }]) => [one, reason ?? text]))).toEqual(expected);

  const lanes = await sweep(engine, '((int*)partial)[threadIdx.x]', { kind: 'warp', thread: gpu(2, 5) }, here);
  expect(textsOf(lanes).slice(0, 2)).toEqual([bitsOf(2000), bitsOf(2001)]);
  const view = { shape: '2' };
  const { tensor } = await engine.call(describeTensor, { ...here, expression: '(char*)halves+32', view });
  expect(tensor.layout).toMatchObject({ space: 'global', address: `0x${(halves + 32n).toString(16)}` });
  expect((await engine.call(tensorStats, tensor)).finite.max).toBe(0x44);
});

test('a valid char pointer in a kernel has no complaint beside it', async () => {
  const engine = await newEngine().openDump('misaligned');
  const [listed] = await engine.call(listVariables, engine.here());
  const watched = await engine.call(evaluateExpression, { ...engine.here(), expression: 'bytes' });
  for (const bytes of [listed, watched])
    expect(bytes).toMatchObject({ name: 'bytes', value: { state: 'available', text: '0x7f70afe00000' } });
});

test('the last address, on which cuda-gdb crashes, is refused in every form', async () => {
  const { engine, here, value } = await inReduce();
  for (const expression of ['-1', '(float*)-1', '0xffffffffffffffff', '(long)-4']) {
    for (const space of [undefined, 'global'])
      await expect(engine.call(describeTensor, { ...here, expression, view: { space } })).rejects.toThrow(/no memory/);
  }
  const { tensor } = await engine.call(describeTensor, { ...here, expression: 'halves', view: { shape: '2' } });
  const forged = { ...tensor, layout: { ...tensor.layout, address: '0xfffffffffffffffc' } };
  await expect(engine.call(tensorStats, forged)).rejects.toMatchObject({ code: 'bad-input' });
  for (const expression of ['*(@global char*)-1', '*(@global int*)0xfffffffffffffffc', '*(char*)-1', '((int*)0)[-1]'])
    expect(await value(expression)).toMatchObject({
      state: 'unreadable',
      reason: expect.stringContaining('no memory'),
    });
  expect(await value('id')).toEqual({ state: 'available', text: '261' });
});
