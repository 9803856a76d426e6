import { expect, test } from 'vitest';
import { cellOfThread, LANE_STATES, threadCensus } from '../../protocol/census';
import { formatRange } from '../../protocol/thread-ranges';
import { gpu } from '../support/engine';
import { casePath, lineOf } from '../support/files';
import { newEngine } from '../support/vitest';

async function censusOf(dump) {
  const engine = await newEngine().openDump(dump);
  const { selection } = engine.state;
  const census = await engine.call(threadCensus, { stop: engine.state.stop.id });
  expect(engine.state.selection).toBe(selection);
  return census;
}

const outline = ({ groups }) => groups.map((group) => [group.count, group.line, group.function, group.waiting]);

test("barrier waiters stand on the barrier's line, and threads in clock64 on their caller's", async () => {
  const census = await censusOf('frozen');
  expect(census.total).toBe(1024);
  expect(outline(census)).toEqual([
    [864, 38, 'reduce', 'barrier'],
    [128, 21, 'wait_for', undefined],
    [32, 35, 'reduce', undefined],
  ]);
  expect(census.groups[1].ranges.map((range) => formatRange(range, false))).toEqual(['blocks 0–7: threads 33–63 odd']);
  const stateOf = (block, thread) => LANE_STATES[census.stateOf[cellOfThread(census, gpu(block, thread))]];
  expect([stateOf(0, 0), stateOf(0, 33), stateOf(1, 33), stateOf(2, 5)]).toEqual([
    'waiting',
    'divergent',
    'active',
    'faulted',
  ]);
});

test('a hang has spinners and waiters', async () => {
  expect(outline(await censusOf('hang'))).toEqual([
    [96, 47, 'wait_for_flag', 'barrier'],
    [32, 45, 'wait_for_flag', undefined],
  ]);
});

test('faults are found in every warp that has one', async () => {
  const [group] = (await censusOf('triton-fault')).groups;
  expect(group).toMatchObject({ count: 512, line: 12, faulted: { count: 128 } });
});

test('threads that have exited are not counted', async () => {
  const census = await censusOf('assert');
  expect(census.groups).toMatchObject([
    { count: 1, line: 30, example: gpu(2, 37), faulted: { names: ['Warp Assert'] } },
  ]);
  expect(census.stateOf.filter(Boolean)).toHaveLength(1);
});

test('several kernels, clusters, and a vast grid that costs only what is resident', async () => {
  const census = await censusOf('scopes');
  const kernels = [...new Set(census.blocks.map(({ kernel }) => kernel))];
  expect(kernels.map(({ name, grid, cluster }) => [name, grid, cluster])).toEqual([
    ['vast', [2 ** 31 - 1, 1, 1], undefined],
    ['names', [4, 2, 2], [2, 1, 1]],
  ]);
  expect(census.cells).toBe(116 * 32 + 16 * 64);
  expect(census.groups[1]).toMatchObject({
    count: 16 * 24,
    line: lineOf(casePath('scopes.cu'), 'barrier'),
    waiting: 'barrier',
  });
});
