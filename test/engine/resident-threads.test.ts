import { expect, test } from 'vitest';
import { cellOfThread } from '../../common/thread-layout';
import { formatRange } from '../../common/thread-ranges';
import { runConsoleCommand } from '../../protocol/console';
import { LANE_STATES, residentThreads } from '../../protocol/resident-threads';
import { select, stackFrames } from '../../protocol/session';
import { gpu } from '../support/engine';
import { casePath, lineOf } from '../support/files';
import { newEngine } from '../support/vitest';

async function residentIn(dump) {
  const engine = await newEngine().openDump(dump);
  const { selection } = engine.state;
  const resident = await engine.call(residentThreads, { stop: engine.state.stop.id });
  expect(engine.state.selection).toBe(selection);
  return resident;
}

const outline = ({ groups }) => groups.map((group) => [group.count, group.line, group.function, group.waiting]);

test("barrier waiters stand on the barrier's line, and threads in clock64 on their caller's", async () => {
  const resident = await residentIn('frozen');
  expect(resident.total).toBe(1024);
  expect(outline(resident)).toEqual([
    [864, 38, 'reduce', 'barrier'],
    [128, 21, 'wait_for', undefined],
    [32, 35, 'reduce', undefined],
  ]);
  expect(resident.groups[1].ranges.map((range) => formatRange(range, false))).toEqual([
    'blocks 0–7: threads 33–63 odd',
  ]);
  const stateOf = (block, thread) => LANE_STATES[resident.stateOf[cellOfThread(resident, gpu(block, thread))]];
  expect([stateOf(0, 0), stateOf(0, 33), stateOf(1, 33), stateOf(2, 5)]).toEqual([
    'waiting',
    'divergent',
    'active',
    'faulted',
  ]);
});

test('a hang has spinners and waiters', async () => {
  expect(outline(await residentIn('hang'))).toEqual([
    [96, 47, 'wait_for_flag', 'barrier'],
    [32, 45, 'wait_for_flag', undefined],
  ]);
});

test('faults are found in every warp that has one', async () => {
  const [group] = (await residentIn('triton-fault')).groups;
  expect(group).toMatchObject({ count: 512, line: 12, faulted: { count: 128 } });
});

test('threads that have exited are not counted', async () => {
  const resident = await residentIn('assert');
  expect(resident.groups).toMatchObject([
    { count: 1, line: 30, example: gpu(2, 37), faulted: { names: ['Warp Assert'] } },
  ]);
  expect(resident.stateOf.filter(Boolean)).toHaveLength(1);
});

test('several kernels, clusters, and a vast grid that costs only what is resident', async () => {
  const resident = await residentIn('scopes');
  const kernels = [...new Set(resident.blocks.map(({ kernel }) => kernel))];
  expect(kernels.map(({ name, grid, cluster }) => [name, grid, cluster])).toEqual([
    ['vast', [2 ** 31 - 1, 1, 1], undefined],
    ['names', [4, 2, 2], [2, 1, 1]],
  ]);
  expect(resident.cells).toBe(116 * 32 + 16 * 64);
  expect(resident.groups[1]).toMatchObject({
    count: 16 * 24,
    line: lineOf(casePath('scopes.cu'), 'barrier'),
    waiting: 'barrier',
  });
});

test('waiters at an mbarrier and at a warp sync are not running', async () => {
  expect(outline(await residentIn('mbarrier-bytes'))).toEqual([
    [128, 30, 'staged_sum', 'barrier'],
    [128, 25, 'staged_sum', 'mbarrier'],
  ]);
  expect((await residentIn('shuffle-mask')).groups.map(({ count, waiting }) => [count, waiting])).toEqual([
    [80, 'warp sync'],
    [48, 'barrier'],
  ]);
});

test("a waiter's frame is on its barrier's line, however it came to be selected", async () => {
  const engine = await newEngine().openDump('hang');
  const linesOf = async () => {
    const { stop, selection } = engine.state;
    const { frames } = await engine.call(stackFrames, { stop: stop.id, thread: selection.thread });
    return [selection.frame.line, frames[0].line];
  };
  const choose = (thread) => engine.call(select, { stop: engine.state.stop.id, thread });
  const { device, sm, warp } = (await choose(gpu(1, 64))).thread;
  expect(await linesOf()).toEqual([47, 47]);
  await choose(gpu(1, 0));
  expect(await linesOf()).toEqual([45, 45]);
  await choose({ kind: 'lane', device, sm, warp, lane: 3 });
  expect(await linesOf()).toEqual([47, 47]);
  await engine.call(runConsoleCommand, { line: 'cuda thread 100' });
  expect(engine.state.selection.thread.thread).toEqual([100, 0, 0]);
  await expect.poll(linesOf).toEqual([47, 47]);
  expect((await newEngine().openDump('mbarrier-bytes')).state.selection.frame.line).toBe(30);
});
