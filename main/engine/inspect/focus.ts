import { formatDim3, fromLinearIndex, linearIndex } from '../../../common/coordinates';
import { integer, text, tuple, tuples } from '../../../gdbmi/records';
import { address, decodeFrame, tableRows } from '../../../gdbmi/replies';
import { decodeBlockRuns, decodeLanes, decodeWarps } from '../../../gdbmi/tables';
import { type Dim3, type GpuThread, type SourceLocation, WARP_SIZE } from '../../../protocol/coordinates';
import { WarplensError } from '../../../protocol/errors';
import { firstThreadOf, listHostThreads, listKernels, listNeighbours, neighbourOf } from '../../../protocol/focus';
import type { Send } from '../backends/cuda-gdb/connection';
import { kernelsAt } from '../backends/cuda-gdb/kernels';
import type { Feature } from '../engine';

const inBlock = (kernel: number, block: Dim3) => `kernel ${kernel} block ${formatDim3(block)}`;
const byThread = (a: { thread: Dim3 }, b: { thread: Dim3 }) =>
  a.thread[2] - b.thread[2] || a.thread[1] - b.thread[1] || a.thread[0] - b.thread[0];
const warpsOf = async (send: Send, kernel: number, block: Dim3) =>
  decodeWarps((await send(`-cuda-info-warps ${inBlock(kernel, block)}`)).fields).sort(byThread);
const lanesOf = async (send: Send, kernel: number, block: Dim3, warp: number) =>
  decodeLanes((await send(`-cuda-info-lanes ${inBlock(kernel, block)} warp ${warp}`)).fields);
const blocksOf = async (send: Send, kernel: number) =>
  decodeBlockRuns((await send(`-cuda-info-blocks kernel ${kernel}`)).fields);

const nothingThere = () =>
  new WarplensError('no-such-thread', 'No thread of that kernel is on the GPU.', 'It has finished, or has not begun.');

/** What the focus bar and the Focus panel list, and how to walk from thread to thread. */
export const focusFeature: Feature = (engine) => {
  engine.handle(listKernels, ({ stop }) => kernelsAt(engine.stop(stop)));

  engine.handle(listHostThreads, ({ stop }, { signal }) =>
    engine.stop(stop).exclusive(
      async ({ send }) =>
        tuples((await send('-thread-info')).fields, 'threads').map((row) => {
          const frame = tuple(row, 'frame');
          return {
            id: integer(row, 'id') ?? 0,
            name: text(row, 'name') ?? text(row, 'target-id') ?? '',
            frame: frame && decodeFrame(frame),
          };
        }),
      { signal, priority: 'bulk' },
    ),
  );

  engine.handle(listNeighbours, ({ stop, thread }, { signal }) =>
    engine.stop(stop).exclusive(
      async ({ send, focus }) => {
        const { kernel, block, warp } = { ...thread, warp: 0, ...(await focus({ thread, frame: 0 })) };
        const [warps, lanes, runs] = await Promise.all([
          warpsOf(send, kernel, block),
          lanesOf(send, kernel, block, warp),
          send(`-cuda-info-threads ${inBlock(kernel, block)}`),
        ]);
        const lines: Record<string, SourceLocation> = {};
        for (const row of tableRows(runs.fields)) {
          const [at, file, line] = [address(row, 'virtual_pc'), text(row, 'filename'), integer(row, 'line')];
          if (at && file && line) lines[at] = { file, line };
        }
        return { warps, lanes, lines };
      },
      { signal, priority: 'bulk' },
    ),
  );

  engine.handle(firstThreadOf, async ({ stop: id, ...wanted }) => {
    const stop = engine.stop(id);
    const { kernels } = await kernelsAt(stop);
    return stop.exclusive(async ({ send }) => {
      for (const { kernel, device } of kernels) {
        if (kernel !== (wanted.kernel ?? kernel) || device !== (wanted.device ?? device)) continue;
        const block = (await blocksOf(send, kernel))[0]?.from;
        const thread = block && (await warpsOf(send, kernel, block))[0]?.thread;
        if (block && thread) return { kind: 'gpu', kernel, block, thread } as const;
      }
      throw nothingThere();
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

    return stop.exclusive(async ({ send }): Promise<GpuThread> => {
      let { block } = from;
      let warps = await warpsOf(send, kernel, block);
      const own = warps.find(({ thread }) => warpOf(thread) === warpOf(from.thread));
      if (unit === 'lane' && own) {
        const lane = beyond(
          await lanesOf(send, kernel, block, own.warp),
          ({ thread }) => place(thread),
          place(from.thread),
        );
        if (lane) return { ...from, thread: lane.thread };
      }
      let warp = unit === 'block' ? undefined : beyond(warps, ({ thread }) => warpOf(thread), warpOf(from.thread));
      if (!warp) {
        const here = linearIndex(block, shape.gridDim);
        const runs = (await blocksOf(send, kernel)).map(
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
        warps = await warpsOf(send, kernel, block);
        warp =
          (unit === 'block' && warps.find(({ thread }) => warpOf(thread) === warpOf(from.thread))) ||
          warps.at(direction > 0 ? 0 : -1);
      }
      if (!warp) throw nothingThere();
      const lanes = await lanesOf(send, kernel, block, warp.warp);
      const lane =
        unit === 'lane'
          ? lanes.at(direction > 0 ? 0 : -1)
          : lanes.find((other) => other.lane === place(from.thread) % WARP_SIZE);
      return { ...from, block, thread: lane?.thread ?? warp.thread };
    });
  });
};
