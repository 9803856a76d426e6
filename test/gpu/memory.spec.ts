import { spaceOf } from '../../main/engine/backends/cuda-gdb/memory/spaces';
import { writeElement } from '../../protocol/memory';
import { casePath, lineOf } from '../support/files';
import { expect, gpuThread, test } from '../support/gpu';
import { readTensor } from '../support/tensors';

async function runTo(engine, file, line) {
  await engine.session.gdb.send(`-break-insert -f -t ${file}:${line}`);
  expect((await engine.go()).selection.frame.line).toBe(line);
}

test('every space gives its true bytes', async ({ gpu }) => {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build('spaces.cu') });
  const stopAt = (tag) => runTo(engine, 'spaces.cu', lineOf(casePath('spaces.cu'), tag));
  const sees = async (expression, view, summary, scope = {}) => {
    const read = await readTensor(engine, expression, view, scope).catch((error) => ({ summary: error.message }));
    expect.soft(read.summary, expression).toBe(summary);
  };
  const edits = async (expression, view, value) => {
    const { tensor } = await readTensor(engine, expression, view);
    const refusal = await engine.call(writeElement, { ...tensor, element: 1, value }).catch((error) => error.message);
    const { values, changed } = await readTensor(engine, expression, view);
    expect.soft([refusal, values[1], changed], expression).toEqual([undefined, value, [1]]);
  };
  const two = { shape: '2' };

  await stopAt('before CUDA');
  await sees('onHost', {}, 'host f32 [2,4] 1 2 3 4 5 6 7 8');
  await sees('onHost', { ...two, space: 'global' }, 'global f32 [2] ? ?');

  await stopAt('device');
  const [first, second] = [0, 1].map((block) => ({ thread: gpuThread(block, 3) }));
  await sees('toShared', two, 'shared f32 [2] 2 3', first);
  await sees('toShared', two, 'shared f32 [2] 1002 1003', second);
  await sees('toLocal', two, 'local f32 [2] 3.5 -1', first);
  await sees('toConstant', two, 'global f32 [2] 1 2');
  await sees('toPinned', two, 'global f32 [2] 11 12');
  await sees('spill', {}, 'shared f32 [50] 1000 1001 1002 1003 1004 1005 1006 1007', second);
  await sees('tile', { slice: '1, 0:2' }, 'shared bf16 [2] 116 117', second);
  await sees('own', {}, 'local f32 [2] 3.5 -1', first);
  await sees('small', {}, 'local e4m3 [2] 448 -0.5');
  await sees('gains', {}, 'constant f32 [4] 1 2 3 4');
  await sees('counters', {}, 'global i32 [3] 5 6 7');
  await sees('taps.weights', {}, 'parameter i16 [4] 9 8 7 6');
  await sees('points', { shape: '2, 4', slice: '1' }, 'global f32 [4] 5 6 7 8');
  await sees('toPinned', { ...two, space: 'host' }, 'host f32 [2] 11 12');
  await sees('points', { ...two, space: 'host' }, 'host f32 [2] ? ?');
  await edits('toShared', two, '-7.5');
  await edits('own', {}, '0.25');
  await edits('tile', {}, '1.5');
  await edits('points', two, '42');

  await stopAt('host');
  await sees('points', two, 'global f32 [2] 1 42');
  await sees('points', { ...two, space: 'host' }, 'host f32 [2] ? ?');
  await sees('pinned', two, 'host f32 [2] 11 12');
  expect.soft((await readTensor(engine, 'freed', two)).values).toEqual(['?', '?']);
  await sees('onHost', two, 'host f32 [2] 1 2');
  await sees('counters + 1', two, 'global i32 [2] 6 7');
  await sees('gains', {}, 'constant f32 [4] 1 2 3 4');
  await edits('points', two, '43');
  const onDevice = async (expression) => {
    const { scope, layout } = (await readTensor(engine, expression, two)).tensor;
    return (await spaceOf(engine.session.stop, scope, BigInt(layout.address))) !== 'host';
  };
  expect([await onDevice('points'), await onDevice('onHost')]).toEqual([true, false]);
});

test('tileA is watched filling, step by step', async ({ gpu }) => {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build('tour.cu') });
  await runTo(engine, 'tour.cu', 34);
  const { block, thread } = engine.state.selection.thread;
  const tile = Array.from({ length: 256 }, (_, at) => String(16 * block[1] + (at >> 4) + (at % 16)));
  const before = await readTensor(engine, 'tileA');
  expect(before).toMatchObject({ fullShape: [16, 16], changed: [] });

  // A step moves one warp, which fills two rows. What was there before is whatever an earlier kernel left.
  await engine.go('over');
  const first = 32 * (thread[1] >> 1);
  const after = await readTensor(engine, 'tileA');
  expect(after.values).toEqual(before.values.toSpliced(first, 32, ...tile.slice(first, first + 32)));
  expect(after.changed).toEqual([...tile.keys()].filter((at) => after.values[at] !== before.values[at]));
  expect(after.changed.length).toBeGreaterThan(0);

  await engine.go('over');
  expect((await readTensor(engine, 'tileA')).changed).toEqual([]);
});
