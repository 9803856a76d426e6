import { formatDim3, fromLinearIndex, linearIndex } from '../../../common/coordinates';
import { type Dim3, type GpuThread, WARP_SIZE } from '../../../protocol/coordinates';
import { WarplensError } from '../../../protocol/errors';
import { firstThreadOf, listHostThreads, listKernels, listNeighbours, neighbourOf } from '../../../protocol/focus';
import { blocksOf, hostThreads, kernelsAt, lanesOf, linesOf, warpsOf } from '../backends/cuda-gdb/kernels';
import type { Feature } from '../engine';

const nothingThere = (where = 'that kernel') =>
  new WarplensError('no-such-thread', `No thread of ${where} is on the GPU.`, 'It has finished, or has not begun.');

/** What the focus bar and the Focus panel list, and how to walk from thread to thread. */
export const focusFeature: Feature = (engine) => {
  engine.handle(listKernels, ({ stop }) => kernelsAt(engine.stop(stop)));

  engine.handle(listHostThreads, ({ stop }, { signal }) =>
    engine.stop(stop).exclusive(hostThreads, { signal, priority: 'bulk' }),
  );

  engine.handle(listNeighbours, ({ stop, thread }, { signal }) =>
    engine.stop(stop).exclusive(
      async (tx) => {
        const { kernel, block, warp } = { ...thread, warp: 0, ...(await tx.focus({ thread, frame: 0 })) };
        const [warps, lanes, lines] = await Promise.all([
          warpsOf(tx, kernel, block),
          lanesOf(tx, kernel, block, warp),
          linesOf(tx, kernel, block),
        ]);
        return { warps, lanes, lines };
      },
      { signal, priority: 'bulk' },
    ),
  );

  engine.handle(firstThreadOf, async ({ stop: id, ...wanted }) => {
    const stop = engine.stop(id);
    const { kernels } = await kernelsAt(stop);
    return stop.exclusive(async (tx) => {
      for (const { kernel, device } of kernels) {
        if (kernel !== (wanted.kernel ?? kernel) || device !== (wanted.device ?? device)) continue;
        const block = wanted.block ?? (await blocksOf(tx, kernel))[0]?.from;
        const thread = block && (await warpsOf(tx, kernel, block))[0]?.thread;
        if (block && thread) return { kind: 'gpu', kernel, block, thread } as const;
      }
      throw nothingThere(wanted.block && `block ${formatDim3(wanted.block)}`);
    });
  });

  engine.handle(neighbourOf, async ({ stop: id, thread: from, unit, direction }) => {
    const stop = engine.stop(id);
    const { kernel } = from;
    const shape = (await kernelsAt(stop)).kernels.find((candidate) => candidate.kernel === kernel);
    if (!shape) throw nothingThere();
    const place = (thread: Dim3) => linearIndex(thread, shape.blockDim);
    const warpOf = (thread: Dim3) => Math.floor(place(thread) / WARP_SIZE);
    /** The nearest item beyond `position` in the direction of travel. */
    const beyond = <Item>(items: Item[], rank: (item: Item) => number, position: number) =>
      (direction > 0 ? items : items.toReversed()).find((item) => (rank(item) - position) * direction > 0);

    return stop.exclusive(async (tx): Promise<GpuThread> => {
      let { block } = from;
      let warps = await warpsOf(tx, kernel, block);
      const own = warps.find(({ thread }) => warpOf(thread) === warpOf(from.thread));
      if (unit === 'lane' && own) {
        const lane = beyond(
          await lanesOf(tx, kernel, block, own.warp),
          ({ thread }) => place(thread),
          place(from.thread),
        );
        if (lane) return { ...from, thread: lane.thread };
      }
      let warp = unit === 'block' ? undefined : beyond(warps, ({ thread }) => warpOf(thread), warpOf(from.thread));
      if (!warp) {
        const here = linearIndex(block, shape.gridDim);
        const runs = (await blocksOf(tx, kernel)).map(
          (run) => [linearIndex(run.from, shape.gridDim), linearIndex(run.to, shape.gridDim)] as const,
        );
        const candidates = runs.flatMap(([first, last]) => [
          first,
          ...(first <= here + direction && here + direction <= last ? [here + direction] : []),
          last,
        ]);
        block = fromLinearIndex(
          beyond(candidates, (at) => at, here) ?? candidates.at(direction > 0 ? 0 : -1) ?? here,
          shape.gridDim,
        );
        warps = await warpsOf(tx, kernel, block);
        warp =
          (unit === 'block' && warps.find(({ thread }) => warpOf(thread) === warpOf(from.thread))) ||
          warps.at(direction > 0 ? 0 : -1);
      }
      if (!warp) throw nothingThere();
      const lanes = await lanesOf(tx, kernel, block, warp.warp);
      const lane =
        unit === 'lane'
          ? lanes.at(direction > 0 ? 0 : -1)
          : lanes.find((other) => other.lane === place(from.thread) % WARP_SIZE);
      return { ...from, block, thread: lane?.thread ?? warp.thread };
    });
  });
};
