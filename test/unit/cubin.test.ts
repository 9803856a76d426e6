import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { decode } from '../../common/dtypes';
import { valueAt } from '../../common/value-text';
import { DeviceCode } from '../../main/engine/backends/dump/cubin/device-code';
import { DeviceFrames } from '../../main/engine/backends/dump/cubin/frames';
import { evaluate } from '../../main/engine/expression/evaluate';
import { parse } from '../../main/engine/expression/parse';
import { fromNumbers } from '../../main/engine/expression/scalars';
import { Declined } from '../../main/engine/model/device-frame';
import { numberType } from '../../main/engine/model/type';
import { dumpState } from '../support/dumps';

const TABLES = /^\.(debug_|symtab|strtab|shstrtab|nv_debug_info_reg_sass)/;
let state;
let cell;

beforeAll(async () => {
  state = await dumpState('scopes');
  cell = state.cellOf({ kind: 'gpu', kernel: 1, block: [0, 0, 0], thread: [1, 3, 0] });
});

/** Undefined if it is declined. Any other error fails the test. */
async function valueIn(frame, text) {
  try {
    return valueAt((await evaluate(parse(text, frame), state, frame, Uint32Array.of(cell)))[0], 0);
  } catch (error) {
    if (!(error instanceof Declined)) throw error;
  }
}

test('a damaged cubin gives values or is declined', async () => {
  const { module } = state.kernels[1];
  const intact = Buffer.from(await module.read(0, module.size));
  const { sections } = await new DeviceCode([]).cubinOf(module);
  const tables = [...sections]
    .filter(([name, { size }]) => TABLES.test(name) && size > 0)
    .map(([, section]) => section);
  const headers = { offset: intact.readUInt32LE(40), size: sections.size * 64 };
  const damage = fc.tuple(fc.constantFrom(...tables, headers), fc.noBias(fc.nat()), fc.nat(255));
  const survives = async (changes) => {
    const bytes = Buffer.from(intact);
    for (const [{ offset, size }, at, byte] of changes) bytes[offset + (at % size)] = byte;
    const damaged = { size: bytes.length, read: async (offset, length) => bytes.subarray(offset, offset + length) };
    const warps = state.warps.map(
      (warp) => warp && { block: { ...warp.block, kernel: { ...warp.block.kernel, module: damaged } } },
    );
    const frames = await new DeviceFrames({ ...state, warps }, new DeviceCode([damaged])).of(cell);
    expect(frames.length).toBeGreaterThanOrEqual(4);
    for (const frame of frames)
      for (const text of ['tank', 'share', 'level + 1', '*this', 'result', 'start', '(cudaError)1', '$R16'])
        await valueIn(frame, text);
  };
  await fc.assert(fc.asyncProperty(fc.array(damage, { minLength: 1, maxLength: 12 }), survives), {
    seed: 1,
    numRuns: 300,
  });
});

test('any text gives a value or is declined', async () => {
  const frame = (await new DeviceFrames(state, new DeviceCode(state.modules)).of(cell))[3];
  const words =
    'id tank level out flag threadIdx x sizeof int long void bool const Tank constructor __proto__ $R2 $R999 1 0 1e400 0.5f 99999999999999999999 ( ) ( ) [ ] . -> * & + - ! ~ / % << >> == < && ? :';
  const soup = fc.array(fc.constantFrom(...words.split(' ')), { maxLength: 7 }).map((some) => some.join(' '));
  const survives = async (text) => void (await valueIn(frame, text));
  await fc.assert(fc.asyncProperty(fc.oneof({ arbitrary: soup, weight: 9 }, fc.string()), survives), {
    seed: 1,
    numRuns: 20_000,
  });
  expect(await valueIn(frame, `${'('.repeat(400)}id${')'.repeat(400)}`)).toEqual({ state: 'available', text: '25' });
  expect(await valueIn(frame, `${'-('.repeat(9000)}id`)).toBeUndefined();
});

test.each(['f16', 'bf16'])('every %s survives rounding, and a tie goes to the even one', (dtype) => {
  const codes = Uint16Array.from({ length: 2 ** 16 }, (_, code) => code);
  const numbers = decode(dtype, new Uint8Array(codes.buffer));
  const rounded = (some) => new Uint16Array(fromNumbers(numberType(dtype), some, new Uint8Array(0)).bytes.buffer);
  expect(rounded(numbers).filter((code, at) => code !== at && !Number.isNaN(numbers[at]))).toHaveLength(0);
  const ties = numbers
    .subarray(0, numbers.indexOf(Number.POSITIVE_INFINITY) - 1)
    .map((number, at) => (number + numbers[at + 1]) / 2);
  expect(rounded(ties).filter((code, at) => code !== at + (at % 2))).toHaveLength(0);
});
