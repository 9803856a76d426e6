import { cellOfThread, groupsInCells } from '../../common/thread-layout';
import { tableRows } from '../../gdbmi/replies';
import { runConsoleCommand } from '../../protocol/console';
import { LANE_STATES, residentThreads } from '../../protocol/resident-threads';
import { expect, test } from '../support/gpu';
import { sweep, textsOf } from '../support/sweeps';

const lanes = Array.from({ length: 32 }, (_, lane) => lane);

async function stopAt(gpu, name, location) {
  const engine = await gpu.engine().open({ kind: 'launch', program: await gpu.build(name) });
  await engine.call(runConsoleCommand, { line: `break ${location}` });
  await engine.go();
  await engine.call(runConsoleCommand, { line: 'delete' });
  return engine;
}

/** The resident threads, and the groups and states of the focused warp or block. */
async function around(engine, cells) {
  const resident = await engine.call(residentThreads, { stop: engine.state.stop.id });
  const cell = cellOfThread(resident, engine.state.selection.thread);
  const first = cell - (cell % cells);
  const states = [...resident.stateOf.slice(first, first + cells)].map((state) => LANE_STATES[state]);
  return { resident, groups: [...groupsInCells(resident, first, cells)], states };
}

test('odd and even lanes part in activate', async ({ gpu }) => {
  const engine = await stopAt(gpu, 'tour.cu', 'tour.cu:43');
  await engine.go('into');
  await engine.go('over');
  const { thread } = engine.state.selection;
  const { groups, states } = await around(engine, 32);
  expect.soft(groups.map(([group, members]) => [group.function, group.line, members])).toEqual([
    ['activate', 18, lanes.filter((lane) => lane % 2 === 0)],
    ['activate', 20, lanes.filter((lane) => lane % 2 === 1)],
  ]);
  expect.soft(states.slice(0, 2).sort()).toEqual(['active', 'divergent']);
  expect.soft(states).toEqual(lanes.map((lane) => states[lane % 2]));

  // A warp is two rows of the tile. `row` is in the caller's frame, and `x` is twice the row plus the column.
  const { scope } = engine.here();
  const rowOf = (lane) => thread.block[1] * 16 + (thread.thread[1] & ~1) + (lane >> 4);
  const inWarp = async (expression) => textsOf(await sweep(engine, expression, { kind: 'warp', thread }, { scope }));
  expect.soft(await inWarp('row')).toEqual(lanes.map((lane) => String(rowOf(lane))));
  // In one of the branches the compiler has let go of `x`.
  const xs = await inWarp('x');
  const xOf = (lane) => String(2 * (rowOf(lane) + thread.block[0] * 16 + (lane % 16)));
  expect
    .soft(xs)
    .toEqual(lanes.map((lane) => (lane % 2 === 1 && xs[1] === 'optimized-out' ? 'optimized-out' : xOf(lane))));
  const inBlock = textsOf(await sweep(engine, 'x', { kind: 'block', thread }, { scope }));
  // A step may take other warps of the block along. Exactly those that are in the function have an `x`.
  const inside = (await around(engine, 256)).groups.flatMap(([group, members]) =>
    group.function === 'activate' ? members : [],
  );
  expect.soft(inBlock.flatMap((text, at) => (text === 'error' ? [] : at))).toEqual(inside.sort((a, b) => a - b));
  const read = inBlock.flatMap((text, at) => (/^\d/.test(text) ? [[text, at]] : []));
  const corner = 16 * (thread.block[0] + thread.block[1]);
  expect.soft(read.map(([text]) => text)).toEqual(read.map(([, at]) => String(2 * (corner + (at >> 4) + (at % 16)))));

  // The sweeps have visited other warps; the step must still move this one.
  const { selection } = await engine.go('over');
  expect([selection.thread.block, selection.thread.warp]).toEqual([thread.block, thread.warp]);
});

test('threads just past a barrier that has opened are not waiting', { tag: '@live' }, async ({ gpu }) => {
  const engine = await stopAt(gpu, 'full_gpu.cu', 'full_gpu.cu:13');
  const before = engine.state.selection.thread;
  const { stop } = await engine.go('over');
  // On a GPU that other debuggers share, cuda-gdb can let the stepped warp run to its end.
  const lost = stop.thread.warp !== before.warp;
  expect.soft(stop.description).toBe(lost ? 'Stopped after a step, in another warp' : 'Stopped after a step');
  const { resident, states } = await around(engine, 1024);
  const { fields } = await engine.session.stop.exclusive(({ send }) => send('-cuda-info-threads'));
  expect.soft(resident.total).toBe(tableRows(fields).reduce((sum, row) => sum + Number(row.count), 0));
  expect.soft(states).not.toContain('waiting');
  const { thread } = engine.state.selection;
  const indices = textsOf(await sweep(engine, 'i', { kind: 'block', thread }, engine.here()));
  const left = [...Array(1024).keys()].filter((at) => !lost || at >> 5 !== before.thread[0] >> 5);
  expect(indices).toEqual(left.map((at) => String(thread.block[0] * 1024 + at)));
});
