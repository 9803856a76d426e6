import { formatDim3 } from '../../../../common/coordinates';
import { integer, text, tuple, tuples } from '../../../../gdbmi/records';
import { address, decodeFrame, tableRows } from '../../../../gdbmi/replies';
import { decodeBlockRuns, decodeDevices, decodeKernels, decodeLanes, decodeWarps } from '../../../../gdbmi/tables';
import type { Dim3, SourceLocation } from '../../../../protocol/coordinates';
import type { HostThreadInfo } from '../../../../protocol/focus';
import { type ExclusiveTransaction, ignoreRefusal, type StoppedProgram } from './connection';

/** A process without CUDA refuses these tables. */
export const kernelsAt = (stop: StoppedProgram) =>
  stop.cached('devices and kernels', () =>
    stop.exclusive(async ({ send }) => {
      const [devices, kernels] = await Promise.all(
        ['-cuda-info-devices', '-cuda-info-kernels'].map((table) => send(table).catch(ignoreRefusal)),
      );
      return { devices: decodeDevices(devices?.fields ?? {}), kernels: decodeKernels(kernels?.fields ?? {}) };
    }),
  );

const inBlock = (kernel: number, block: Dim3) => `kernel ${kernel} block ${formatDim3(block)}`;
const byThread = (a: { thread: Dim3 }, b: { thread: Dim3 }) =>
  a.thread[2] - b.thread[2] || a.thread[1] - b.thread[1] || a.thread[0] - b.thread[0];

export const blocksOf = async ({ send }: ExclusiveTransaction, kernel: number) =>
  decodeBlockRuns((await send(`-cuda-info-blocks kernel ${kernel}`)).fields);

/** In the order of their first active threads. */
export const warpsOf = async ({ send }: ExclusiveTransaction, kernel: number, block: Dim3) =>
  decodeWarps((await send(`-cuda-info-warps ${inBlock(kernel, block)}`)).fields).sort(byThread);

export const lanesOf = async ({ send }: ExclusiveTransaction, kernel: number, block: Dim3, warp: number) =>
  decodeLanes((await send(`-cuda-info-lanes ${inBlock(kernel, block)} warp ${warp}`)).fields);

/** Where the threads of a block stand, by address. */
export async function linesOf({ send }: ExclusiveTransaction, kernel: number, block: Dim3) {
  const lines: Record<string, SourceLocation> = {};
  for (const row of tableRows((await send(`-cuda-info-threads ${inBlock(kernel, block)}`)).fields)) {
    const [at, file, line] = [address(row, 'virtual_pc'), text(row, 'filename'), integer(row, 'line')];
    if (at && file && line) lines[at] = { file, line };
  }
  return lines;
}

export const hostThreads = async ({ send }: ExclusiveTransaction): Promise<HostThreadInfo[]> =>
  tuples((await send('-thread-info')).fields, 'threads').map((row) => {
    const frame = tuple(row, 'frame');
    return {
      id: integer(row, 'id') ?? 0,
      name: text(row, 'name') ?? text(row, 'target-id') ?? '',
      frame: frame && decodeFrame(frame),
    };
  });
