import { existsSync, statSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { LocalHost } from '../../main/engine/hosts/local';
import { gpuStateOf } from '../../main/engine/inspect/gpu-state';
import { keepWithin } from '../../main/engine/inspect/snapshot';
import { Presence } from '../../main/engine/model/gpu-state';
import { dumpBytes, dumpState, residentCells } from '../support/dumps';
import { root, temporaryFolder } from '../support/files';
import { newEngine } from '../support/vitest';

const ALL = { threads: 1e6, mayPause: true };

function withoutGlobalMemory(dump) {
  const table = Number(dump.readBigUInt64LE(40));
  for (let at = table + 4; at < table + 64 * dump.readUInt16LE(60); at += 64)
    if (dump.readUInt32LE(at) === 0x80000002) dump.writeUInt32LE(0, at);
  return dump;
}

/** cuda-gdb on a dump passes for a live GPU, but for `gcore`: `write` gets the path that it would write. */
async function standIn(write = (path) => writeFileSync(path, withoutGlobalMemory(dumpBytes('frozen')))) {
  const { session } = await newEngine().openDump('frozen');
  session.update({ abilities: { ...session.state.abilities, live: true } });
  const written = [];
  const { process } = session.gdb;
  const send = process.send.bind(process);
  process.send = async (command) => {
    const [, path] = /gcore .* (\S+)"$/.exec(command) ?? [];
    if (!path) return send(command);
    written.push({ path, activity: session.state.activity });
    await write(path);
    return send('-gdb-version');
  };
  return { session, stop: session.stop, written };
}

const skipIfOld = ({ skip }, { state }) => /^12\.[0-8]$/.test(state.debugger.version) && skip('It writes no dumps.');

test('a snapshot is taken once it pays, reads global memory through cuda-gdb, and goes with its stop', async (context) => {
  const { session, stop, written } = await standIn();
  skipIfOld(context, session);
  expect(await gpuStateOf(stop, { threads: 1024, mayPause: true })).toBeUndefined();
  expect(await gpuStateOf(stop, { threads: 1e6 })).toBeUndefined();
  expect(written).toEqual([]);

  const [{ state }, again] = await Promise.all([gpuStateOf(stop, ALL), gpuStateOf(stop, ALL)]);
  expect([again.state, (await gpuStateOf(stop, { threads: 0 })).state]).toEqual([state, state]);
  expect(written).toMatchObject([{ activity: 'Taking a snapshot of the GPU' }]);
  expect([session.state.activity, state.allocations]).toEqual([undefined, []]);

  const whole = await dumpState('frozen');
  const cells = residentCells(state);
  const { values } = await state.memory('parameter', BigUint64Array.of(0x220n), 8, cells);
  const [start] = new BigUint64Array(values.buffer);
  const addresses = BigUint64Array.from(cells, (cell) => start + 4n * BigInt(1023 - cell));
  const expected = await whole.memory('generic', addresses, 4, cells);
  expect(new Set(expected.values).size).toBeGreaterThan(2);
  expect(await state.memory('generic', addresses, 4, cells)).toEqual(expected);
  const wild = await state.memory('generic', BigUint64Array.of(8n, 2n ** 64n - 1n, start), 4, cells);
  expect([...wild.presence]).toEqual([Presence.notDumped, Presence.invalid, Presence.present]);

  stop.end();
  await expect(state.registers('register', 0, cells)).rejects.toMatchObject({ code: 'stale' });
  await expect.poll(() => existsSync(written[0].path)).toBe(false);
});

test('a snapshot that outlasts its stop is removed once it is written', async (context) => {
  let finish;
  const { session, stop, written } = await standIn(async (path) => {
    await new Promise((resolve) => {
      finish = resolve;
    });
    writeFileSync(path, 'late');
  });
  skipIfOld(context, session);
  const remove = vi.spyOn(session.host, 'remove');
  const taking = gpuStateOf(stop, ALL);
  await expect.poll(() => finish).toBeDefined();
  stop.end();
  await expect(taking).rejects.toMatchObject({ code: 'stale' });
  finish();
  await expect.poll(() => remove.mock.calls).toContainEqual([written[0].path]);
  await expect.poll(() => existsSync(written[0].path)).toBe(false);
});

test.for([
  ['is not written', () => {}],
  ['is cut off', (path) => writeFileSync(path, dumpBytes('frozen').subarray(0, 9999))],
])('a snapshot that %s leaves it to cuda-gdb, and is not tried again', async ([, write], context) => {
  const { session, stop, written } = await standIn(write);
  skipIfOld(context, session);
  expect(await gpuStateOf(stop, ALL)).toBeUndefined();
  await session.control.modify(async () => {});
  expect(await gpuStateOf(session.stop, ALL)).toBeUndefined();
  expect(written).toHaveLength(1);
});

test('none is taken without room, or over a link that is slower than asking', async (context) => {
  const [full, slow] = await Promise.all([standIn(), standIn()]);
  skipIfOld(context, full.session);
  const answer = ({ host }, word, output) => {
    const spawn = host.spawn.bind(host);
    host.spawn = (command) => spawn(command.args.join().includes(word) ? { program: 'echo', args: [output] } : command);
  };
  answer(full.session, 'df ', 'disk 900000 800000 100000 89% /');
  answer(slow.session, '/dev/zero', '');
  Object.defineProperty(slow.session.host, 'local', { value: false });
  const need = { threads: 3000, mayPause: true };
  expect(await Promise.all([full, slow].map(({ stop }) => gpuStateOf(stop, need)))).toEqual([undefined, undefined]);
  expect([full.written, slow.written]).toEqual([[], []]);
});

test('a file that outgrows its room is emptied while it is written', async () => {
  const path = join(temporaryFolder(), 'snapshot');
  const writing = (async () => {
    const file = await open(path, 'w');
    await file.write(Buffer.alloc(5000));
    await expect.poll(() => statSync(path).size).toBe(0);
    await file.close();
  })();
  expect(await keepWithin(new LocalHost(process.env, root), path, 4096, writing)).toBe(false);
  await writing;
});
