import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { linearIndex } from '../../common/coordinates';
import { numberIn, SweepResult } from '../../common/sweep-result';
import { summarise } from '../../common/sweep-summary';
import { threadOfCell } from '../../common/thread-layout';
import { toSpans } from '../../common/thread-ranges';
import { namesIn } from '../../main/engine/backends/cuda-gdb/values/expression-names';
import { decodeSass } from '../../main/engine/inspect/disassembly/sass';
import { waitsInBlock } from '../../main/engine/inspect/threads/barriers';
import { layOut, neighbourCell } from '../../renderer/panels/threads/scene';
import { gridSections, smSections } from '../../renderer/panels/threads/sections';

const count = (length, make) => Array.from({ length }, (_, at) => make(at));

function layoutOf(grid, block, indices, extra = {}) {
  const kernel = { id: 0, device: 0, name: 'k', grid, block, ...extra };
  const cells = Math.ceil((block[0] * block[1] * block[2]) / 32) * 32;
  return {
    blocks: indices.map((index, at) => ({ kernel, index, sm: at, firstCell: at * cells })),
    cells: indices.length * cells,
  };
}

test('spans hold exactly the indices that they were made from', () => {
  const size = [8, 4, 4];
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(127), { maxLength: 128, size: 'max' }), (some) => {
      const indices = some.sort((a, b) => a - b);
      const unfolded = toSpans(indices, size).flatMap(({ from, to, step }) =>
        count(
          (linearIndex(to, size) - linearIndex(from, size)) / step + 1,
          (at) => linearIndex(from, size) + at * step,
        ),
      );
      expect(unfolded).toEqual(indices);
    }),
    { seed: 3 },
  );
});

test('the names of an expression leave out members, literals, types and built-ins', () => {
  expect(namesIn(`((@global float*)a.data)[p -> n + 1e3f + 0x1f] > ns::k * threadIdx.x + 'c' + $R4 + b2`)).toEqual({
    names: ['a', 'p', 'b2'],
    registers: ['R4'],
  });
});

describe('barriers', () => {
  const pcOf = (position) => `0x${(0x100 + 16 * position).toString(16)}`;
  /** Each stand is a warp at an instruction. `->N` is a branch to instruction N. */
  function waiting(lines, positions, running = -1) {
    const code = lines.map((line, at) => {
      const text = line.replace(/->(\d+)/, (_, to) => `BRA ${pcOf(Number(to))}`);
      return { address: pcOf(at), text, sass: decodeSass(text) };
    });
    return waitsInBlock(
      positions.map((at, warp) => ({ warp, pc: pcOf(at), code, stack: [], running: warp === running })),
    ).map(Boolean);
  }
  const [BAR, MOV, STORE] = ['BAR.SYNC.DEFER_BLOCKING 0x0', 'MOV R0,R1', 'STS [R0],R1'];
  const straight = [STORE, BAR, MOV, STORE, MOV, 'EXIT'];

  test('hold those just past them while a warp is still to come', () => {
    expect(waiting(straight, [0, 2, 3])).toEqual([false, true, true]);
  });
  test('are open once all have come, or one has gone on', () => {
    expect(waiting(straight, [2, 3])).toEqual([false, false]);
    expect(waiting(straight, [2, 4])).toEqual([false, false]);
    expect(waiting([...straight], [0, 2, 2], 1)).toEqual([false, false, false]);
  });
  test('are not opened by a warp that has jumped round them', () => {
    expect(waiting(['@P0 ->4', BAR, MOV, STORE, MOV, 'EXIT'], [3, 4])).toEqual([true, false]);
  });
  test('in a loop, hold a warp that is a round ahead', () => {
    expect(waiting([BAR, STORE, MOV, '@P0 ->0', 'EXIT'], [1, 2])).toEqual([true, false]);
    expect(waiting([BAR, STORE, MOV, BAR, STORE, '@P0 ->0', 'EXIT'], [1, 2])).toEqual([false, false]);
  });
  test('that the warps of a block disagree on hold both sides', () => {
    expect(waiting(['@P0 ->4', BAR, STORE, 'EXIT', BAR, STORE, 'EXIT'], [2, 5])).toEqual([true, true]);
  });
  test('of a cluster hold until a thread of the block has gone on', () => {
    const cluster = ['UCGABAR_ARV', 'UCGABAR_WAIT', 'CCTL.IVALL', STORE, MOV, STORE, 'EXIT'];
    expect(waiting(cluster, [3, 3])).toEqual([true, true]);
    expect(waiting(cluster, [3, 5])).toEqual([false, false]);
    expect(waiting(cluster, [3, 3], 0)).toEqual([false, false]);
  });
  test('of a warp hold no lane once all have come', () => {
    expect(waiting([STORE, 'WARPSYNC.ALL', STORE], [0, 1])).toEqual([false, false]);
  });
  test('with a count wait for that many, and an arrival does not wait', () => {
    expect(waiting(['BAR.SYNC 0x1,0x60', STORE], [1, 1])).toEqual([true, true]);
    expect(waiting([STORE, 'BAR.SYNC 0x1,0x40', STORE], [0, 2, 2])).toEqual([false, false, false]);
    expect(waiting([STORE, 'BAR.ARV 0x1,0x40', STORE], [0, 2])).toEqual([false, false]);
  });
});

describe('a summary', () => {
  function summaryOf(textOf, read = 256) {
    const layout = layoutOf(
      [4, 1, 1],
      [16, 4, 1],
      count(4, (x) => [x, 0, 0]),
    );
    const result = new SweepResult({ ...layout, first: 0, count: 256, total: 256, live: new Uint8Array(256).fill(1) });
    const cells = count(read, (cell) => cell);
    const values = cells.map((cell) => {
      const { thread, block } = threadOfCell(layout, cell);
      const text = textOf(thread[0], thread[1], block[0], cell);
      return text === undefined ? { state: 'optimized-out', reason: '' } : { state: 'available', text: String(text) };
    });
    result.add([{ cells, values }]);
    const summary = summarise(result);
    return { ...summary, outliers: [...summary.outliers] };
  }

  test('names a pattern only where it is true', () => {
    expect(summaryOf(() => 7).pattern).toBe('same in all');
    expect(summaryOf(() => 7, 100).pattern).toBeUndefined();
    expect(summaryOf((x) => (x === 3 ? undefined : 7)).pattern).toBe('same in all, where known');
    expect(summaryOf((x, y, b) => 5 - x + 64 * y + 16 * b).formula).toBe(
      '5 - threadIdx.x + 64·threadIdx.y + 16·blockIdx.x',
    );
    expect(summaryOf((x) => Math.fround(x * 0.1).toPrecision(9)).formula).toBe('0.1·threadIdx.x');
    for (const curve of [(x) => x * x, (x) => x % 2, (x) => x >> 2, (x, y) => x * y, (x) => 1000 + x * x * 1e-4])
      expect(summaryOf(curve).pattern).toBeUndefined();
    // These differ only in digits that a double does not hold.
    expect(summaryOf((x) => 2n ** 60n + BigInt(x)).pattern).toBeUndefined();
  });
  test('marks the few that break it', () => {
    expect(summaryOf((x, _y, _b, cell) => (cell === 70 ? x + 1 : x))).toMatchObject({
      pattern: 'linear in threadIdx.x except in 1 thread',
      outliers: [70],
    });
    expect(summaryOf((x, _y, _b, cell) => ({ 9: '-nan(0x400000)', 80: 1e9 })[cell] ?? x * x)).toMatchObject({
      nanCount: 1,
      max: 80,
      outliers: [80, 9],
    });
  });
  test('reads numbers as cuda-gdb prints them', () => {
    expect(["65 'A'", '0x10 <f>', 'true', '-inf', '1.5e-07', '{1, 2}', 'nanny'].map(numberIn)).toEqual([
      65,
      16,
      1,
      -Infinity,
      1.5e-7,
      undefined,
      undefined,
    ]);
  });
});

describe('the map', () => {
  const view = { width: 500, height: 300 };
  const side = (most) => fc.oneof(fc.integer({ min: 1, max: 6 }), fc.constant(most));

  test('has one square for each resident thread, and stays small, whatever the grid', () => {
    const shapes = fc.constantFrom([1, 1, 1], [50, 1, 1], [1024, 1, 1], [16, 16, 1], [1, 256, 1], [3, 5, 7]);
    const picks = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.nat()), { minLength: 1, maxLength: 12 });
    fc.assert(
      fc.property(fc.tuple(side(2 ** 31 - 1), side(65535), side(65535)), shapes, picks, (grid, block, picked) => {
        const unique = new Map(
          picked.map((pick) => pick.map((at, axis) => at % grid[axis])).map((index) => [index.join(), index]),
        );
        const indices = [...unique.values()].sort((a, b) => a[2] - b[2] || a[1] - b[1] || a[0] - b[0]);
        const layout = layoutOf(grid, block, indices);
        const scene = layOut(gridSections(layout), layout.cells, view);
        const cells = scene.squares.filter((cell) => cell >= 0);
        expect([cells.length, new Set(cells).size]).toEqual(
          count(2, () => indices.length * block[0] * block[1] * block[2]),
        );
        expect(scene.squares.length).toBeLessThan(2e6);
      }),
      { seed: 5, numRuns: 60 },
    );
  });

  test('outlines clusters, and the arrow keys cross to the next block', () => {
    const layout = layoutOf(
      [4, 2, 1],
      [8, 8, 1],
      count(8, (at) => [at % 4, at >> 2, 0]),
      { cluster: [2, 2, 1] },
    );
    const scene = layOut(gridSections(layout), layout.cells, view);
    expect(scene.clusters).toHaveLength(2);
    const from = (cell, direction) =>
      threadOfCell(
        layout,
        neighbourCell(scene, cell, direction, () => true),
      );
    expect(from(7, [1, 0])).toMatchObject({ block: [1, 0, 0], thread: [0, 0, 0] });
    expect(from(63, [0, 1])).toMatchObject({ block: [0, 1, 0], thread: [7, 0, 0] });
  });

  test('keeps the SMs of two devices apart', () => {
    const [first, second] = [0, 1].map(
      (device) => layoutOf([1, 1, 1], [32, 1, 1], [[0, 0, 0]], { id: device, device }).blocks[0],
    );
    const devices = [0, 1].map((id) => ({ id, sms: 2, warpsPerSm: 64 }));
    const sections = smSections({ devices, blocks: [first, { ...second, firstCell: 32 }], slotOf: [0, 1] });
    expect(sections.map(({ tiles }) => [tiles[0].cellAt(0), tiles[0].cellAt(32)])).toEqual([
      [0, -1],
      [-1, 32],
    ]);
  });
});
