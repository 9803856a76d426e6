import { readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { gpuStateOf } from '../../main/engine/inspect/gpu-state';
import { runConsoleCommand } from '../../protocol/console';
import { residentThreads } from '../../protocol/resident-threads';
import { pause, resume, sessionState, stackFrames } from '../../protocol/session';
import { residentCells } from '../support/dumps';
import { expect, test } from '../support/gpu';

const LIVE = { tag: '@live' };
const OPTIMISED = ['-O2', '-lineinfo', '-arch=native'];
const ALL = { threads: 1e6, mayPause: true };

async function stopAt(gpu, program, location) {
  const engine = await gpu.engine().open({ kind: 'launch', program });
  await engine.call(runConsoleCommand, { line: `break ${location}` });
  await engine.go();
  await engine.call(runConsoleCommand, { line: 'delete' });
  return engine;
}

const snapshotsOf = async ({ session }) =>
  readdirSync(await session.host.scratch()).filter((name) => name.startsWith('snapshot'));

/** One value for each of these threads. */
async function read(state, space, Values, cells, addressOf) {
  const addresses = BigUint64Array.from(cells, (cell, at) => BigInt(addressOf(cell, at)));
  const { values, presence } = await state.memory(space, addresses, Values.BYTES_PER_ELEMENT, cells);
  return [...new Values(values.buffer)].map((value, at) => (presence[at] ? `absent ${presence[at]}` : value));
}

test('a snapshot holds every thread of its stop, and goes with it', LIVE, async ({ gpu }) => {
  const engine = await stopAt(gpu, await gpu.build('tour.cu'), 'tour.cu:43');
  const { stop } = engine.session;
  const { state } = await gpuStateOf(stop, ALL);
  const cells = residentCells(state);
  expect.soft(cells.length).toBe((await engine.call(residentThreads, { stop: stop.info.id })).total);
  const { thread, frame } = engine.state.selection;
  const own = state.cellOf(thread);
  expect.soft(state.stacks[state.stackOf[own]].pcs).toEqual([BigInt(frame.address)]);

  // The first parameter is a matrix of 64 by 64, in which a[r][c] is r + c.
  const [data] = await read(state, 'parameter', BigUint64Array, cells, () => state.kernels[0].parametersAt + 8);
  const elements = await read(state, 'generic', Float32Array, cells, (cell) => data + 4n * BigInt(cell));
  expect.soft(elements).toEqual([...cells].map((cell) => (cell >> 6) + (cell & 63)));
  const tops = (await state.registers('register', 1, cells)).values;
  const onStacks = await read(state, 'local', Uint32Array, cells, (_, at) => tops[at]);
  const inShared = await read(state, 'shared', Uint32Array, cells, () => 1024);
  expect.soft([...onStacks, ...inShared].filter((value) => typeof value === 'string')).toEqual([]);

  expect.soft(await snapshotsOf(engine)).toHaveLength(1);
  expect.soft((await engine.go('over')).selection.frame.line).toBe(44);
  await expect.poll(() => snapshotsOf(engine)).toEqual([]);
  expect((await engine.go()).exit).toEqual({ exitCode: 0 });
});

test('a step during the snapshot of a full GPU waits for it, and leaves no file', LIVE, async ({ gpu }) => {
  const engine = await stopAt(gpu, await gpu.build('full_gpu.cu'), 'full_gpu.cu:13');
  const taking = gpuStateOf(engine.session.stop, ALL).catch((error) => error.code);
  await engine.until(sessionState, (state) => /snapshot/.test(state.activity ?? ''));
  await delay(500);
  expect.soft((await engine.go('over')).stop.reason).toBe('step');
  expect.soft(await taking).toBe('stale');
  await expect.poll(() => snapshotsOf(engine)).toEqual([]);
  expect((await engine.go()).exit).toEqual({ exitCode: 0 });
});

/** Pauses a kernel that does not end, once `count` of its threads wait. */
async function pausedIn(gpu, program, count) {
  const engine = await stopAt(gpu, program, 'cudaDeviceSynchronize');
  let groups = [];
  const waiters = () => groups.reduce((sum, group) => sum + (group.waiting ? group.count : 0), 0);
  for (let tries = 0; tries < 5 && waiters() < count; tries++) {
    await engine.call(resume, { action: 'continue' });
    await delay(300);
    await engine.call(pause);
    ({ groups } = await engine.call(residentThreads, { stop: (await engine.halted()).stop.id }));
  }
  return { engine, groups, outline: groups.map((group) => [group.count, group.waiting ?? 'running']).sort() };
}

test("a live waiter's stack is on the line of its barrier", LIVE, async ({ gpu }) => {
  const { engine, groups, outline } = await pausedIn(
    gpu,
    await gpu.build('mbarrier_bytes.cu', ['-O2', '-lineinfo', '-arch=sm_90']),
    256,
  );
  expect.soft(outline).toEqual([
    [128, 'barrier'],
    [128, 'mbarrier'],
  ]);
  const lines = {};
  for (const { waiting, example: thread } of groups)
    lines[waiting] = (await engine.call(stackFrames, { stop: engine.state.stop.id, thread })).frames[0].line;
  expect(lines).toEqual({ barrier: 30, mbarrier: 25 });
});

for (const [build, flags] of [
  ['optimised', OPTIMISED],
  ['debug', undefined],
]) {
  test(`blocks wait for their cluster, and read its shared memory: ${build}`, LIVE, async ({ gpu }) => {
    const { engine, groups } = await pausedIn(gpu, await gpu.build('cluster_wait.cu', flags), 128);
    expect.soft(groups.filter(({ waiting }) => waiting)).toMatchObject([{ count: 128, waiting: 'cluster barrier' }]);
    const { state } = await gpuStateOf(engine.session.stop, ALL);
    const cells = Uint32Array.from(state.blocks, ({ firstCell }) => firstCell);
    const [table] = await read(state, 'parameter', BigUint64Array, cells, () => state.kernels[0].parametersAt);
    const marks = async (column) => {
      const pointers = await read(
        state,
        'global',
        BigUint64Array,
        cells,
        (_, at) => table + BigInt(16 * at + 8 * column),
      );
      return read(state, 'generic', Int32Array, cells, (_, at) => pointers[at]);
    };
    expect([await marks(0), await marks(1)]).toEqual([
      [100, 101, 102, 103],
      [101, 100, 103, 102],
    ]);
  });
}
