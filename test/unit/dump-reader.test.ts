import { open } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { readDump } from '../../main/engine/backends/dump/read-dump';
import { LaneStatus, Presence } from '../../main/engine/model/gpu-state';
import { dumpBytes, dumpState, fileOf, residentCells } from '../support/dumps';
import { temporaryFolder } from '../support/files';

const light = dumpBytes('out-of-bounds-light');
const SHT = { global: 0x80000002, lanes: 0x8000000f };

/** Where the headers of a dump's sections of one type start. */
function headersOf(dump, type) {
  const table = Number(dump.readBigUInt64LE(40));
  const all = Array.from({ length: dump.readUInt16LE(60) }, (_, index) => table + index * 64);
  return all.filter((at) => type === undefined || dump.readUInt32LE(at + 4) === type);
}

const sameAddress = (address, cells) => new BigUint64Array(cells.length).fill(address);

test('a dump cut anywhere is refused', async () => {
  await fc.assert(
    fc.asyncProperty(fc.nat(light.length - 1), async (length) => {
      await expect(readDump(fileOf(light.subarray(0, length)))).rejects.toThrow(/cut off/);
    }),
    { seed: 3, numRuns: 200 },
  );
});

test('a damaged dump gives a message, or threads that can all be read', async () => {
  const tables = headersOf(light).filter((at) => light.readUInt32LE(at + 56) > 4 && light.readUInt32LE(at + 32) > 0);
  const within = (start, length) => fc.integer({ min: start, max: start + length - 1 });
  const place = fc.oneof(
    within(40, 24),
    fc.constantFrom(...headersOf(light)).chain((at) => within(at, 64)),
    fc.constantFrom(...tables).chain((at) => within(at, 64)),
    fc.constantFrom(...tables).chain((at) => within(light.readUInt32LE(at + 24), light.readUInt32LE(at + 56))),
  );
  const outcomes = new Set();
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(place, fc.nat(255)), { minLength: 1, maxLength: 4 }), async (changes) => {
      const dump = Buffer.from(light);
      for (const [at, byte] of changes) dump[at] = byte;
      try {
        const state = await readDump(fileOf(dump));
        const cells = residentCells(state);
        for (const cell of cells.slice(0, 40)) expect(state.threadOf(cell).kind).toBe('gpu');
        expect(cells.every((cell) => state.stacks[state.stackOf[cell]].pcs.length > 0 && state.warps[cell >> 5])).toBe(
          true,
        );
        await state.registers('register', 2, cells);
        await state.registers('uniformPredicate', 0, cells);
        for (const space of ['generic', 'shared', 'local', 'parameter', { constantBank: 0 }])
          await state.memory(space, sameAddress(0x210n, cells), 8, cells);
        for (const module of state.modules) await module.read(0, 64);
        outcomes.add('read');
      } catch (error) {
        if (error.code !== 'bad-input') throw error;
        outcomes.add('refused');
      }
    }),
    { seed: 4, numRuns: 600 },
  );
  expect([...outcomes].sort()).toEqual(['read', 'refused']);
});

test("an older driver's shorter rows are read, and the fields that they lack are unknown", async () => {
  const dump = dumpBytes('shuffle-mask');
  const current = await readDump(fileOf(Buffer.from(dump)));
  for (const header of headersOf(dump, SHT.lanes)) {
    const [start, rows] = [dump.readUInt32LE(header + 24), dump.readUInt32LE(header + 32) / 56];
    for (let row = 0; row < rows; row++) dump.copy(dump, start + row * 48, start + row * 56, start + row * 56 + 48);
    dump.writeUInt32LE(rows * 48, header + 32);
    dump.writeUInt32LE(48, header + 56);
  }
  const older = await readDump(fileOf(dump));
  expect([older.stacks, older.stackOf]).toEqual([current.stacks, current.stackOf]);
  expect(new Set(current.statusOf)).toEqual(new Set([LaneStatus.ready, LaneStatus.atWarpSync]));
  expect(new Set(older.statusOf)).toEqual(new Set([LaneStatus.unknown]));
});

test('bytes that were left out differ from those that do not exist', async () => {
  const [whole, lightweight] = await Promise.all([dumpState('out-of-bounds'), dumpState('out-of-bounds-light')]);
  const presence = async (state, space, address, size = 4) =>
    (await state.memory(space, BigUint64Array.of(address), size, residentCells(state).slice(0, 1))).presence[0];
  const { address, size } = whole.allocations[0];
  expect(await presence(whole, 'global', address + BigInt(size) - 4n)).toBe(Presence.present);
  expect(await presence(whole, 'global', address + BigInt(size) - 2n)).toBe(Presence.invalid);
  expect(await presence(whole, 'generic', 2n ** 64n - 1n)).toBe(Presence.invalid);
  expect(await presence(whole, 'shared', 2n ** 20n)).toBe(Presence.invalid);
  for (const space of ['global', 'shared', 'local'])
    expect(await presence(lightweight, space, 0n), space).toBe(Presence.notDumped);
  const lacking = await whole.registers('register', 200, residentCells(whole));
  expect(new Set(lacking.presence)).toEqual(new Set([Presence.invalid]));
});

test('a value may run on into the next allocation, and constant bank 0 holds the parameters', async () => {
  const state = await dumpState('out-of-bounds');
  const cell = residentCells(state).slice(0, 1);
  const read = async (space, address, size) => {
    const { values, presence } = await state.memory(space, BigUint64Array.of(address), size, cell);
    expect(presence[0]).toBe(Presence.present);
    return [...values];
  };
  const { address } = state.allocations.find((own, at) => {
    const before = state.allocations[at - 1];
    return before && before.address + BigInt(before.size) === own.address;
  });
  expect(await read('global', address - 64n, 4096)).toEqual([
    ...(await read('global', address - 64n, 64)),
    ...(await read('global', address, 4032)),
  ]);
  expect(await read({ constantBank: 0 }, 0x210n, 16)).toEqual(await read('parameter', 0x210n, 16));
});

test('of a 40 GB dump, only what is asked for is read', async () => {
  const dump = dumpBytes('out-of-bounds');
  const [address, size] = [2n ** 40n, 40 * 2 ** 30];
  const [header] = headersOf(dump, SHT.global);
  dump.writeBigUInt64LE(address, header + 16);
  dump.writeBigUInt64LE(BigInt(dump.length), header + 24);
  dump.writeBigUInt64LE(BigInt(size), header + 32);
  const file = await open(join(temporaryFolder(), 'sparse.nvcudmp'), 'w+');
  onTestFinished(() => file.close());
  await file.write(dump);
  await file.write(Buffer.from([1, 2, 3, 4]), 0, 4, dump.length + size - 4);

  let bytesRead = 0;
  const read = async (offset, length) => {
    bytesRead += length;
    return (await file.read(Buffer.alloc(length), 0, length, offset)).buffer;
  };
  const state = await readDump({ name: 'sparse', size: dump.length + size, read });
  const cells = residentCells(state);
  const stride = BigInt(size / cells.length);
  const addresses = BigUint64Array.from(cells, (_, at) => address + BigInt(at + 1) * stride - 4n);
  const { values, presence } = await state.memory('global', addresses, 4, cells);
  expect([new Set(presence), [...values.slice(-8)]]).toEqual([new Set([Presence.present]), [0, 0, 0, 0, 1, 2, 3, 4]]);
  expect(bytesRead).toBeLessThan(2 ** 21);
});
