import { expect, test } from 'vitest';
import { decode } from '../../common/dtypes';
import { readMemory } from '../../main/engine/backends/cuda-gdb/memory/read';
import { spaceOf } from '../../main/engine/backends/cuda-gdb/memory/spaces';
import { gpu } from '../support/engine';
import { newEngine } from '../support/vitest';

const PIXELS = 0x7f47c3e00000n;

test('reads every space of a dump, and finds the exact edge of what it holds', async () => {
  const { session } = await newEngine().openDump('frozen');
  const scope = { thread: gpu(5, 0), frame: 0 };
  const read = (space, address, length) => readMemory(session.stop, scope, { space, address }, length);
  const floats = async (space, address, count) => [...decode('f32', (await read(space, address, count * 4)).bytes)];

  expect(await floats('global', PIXELS, 1)).toEqual([Math.fround(-0.804318905)]);
  expect(await floats('shared', 0x400n, 2)).toEqual([5000, 5001]);
  expect(await floats('local', 0xfffdb4n, 3)).toEqual([639, 640, 641]);
  expect((await read('parameter', 0x210n, 4096)).holes).toMatchObject([{ from: 32, to: 4096 }]);
  expect((await read('shared', 0x1003n, 5000)).holes).toMatchObject([{ from: 0x3fd, to: 5000 }]);
  expect((await read('global', PIXELS - 5n, 3 * 2 ** 20)).holes).toMatchObject([
    { from: 0, to: 5, reason: expect.stringContaining('The dump does not hold') },
    { from: 2 ** 21 + 5, to: 3 * 2 ** 20 },
  ]);

  const [sharedWindow, localWindow] = [0x7f4800000400n, 0x7f47d5fffdb4n];
  expect(await spaceOf(session.stop, scope, sharedWindow)).toBe('shared');
  expect(await spaceOf(session.stop, scope, localWindow)).toBe('local');
  expect(await spaceOf(session.stop, scope, 0n)).toBe('global');
  expect(await floats('shared', sharedWindow, 2)).toEqual([5000, 5001]);
  expect(await floats('local', localWindow, 1)).toEqual([639]);
});
