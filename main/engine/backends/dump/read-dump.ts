import { fromLinearIndex, linearIndex } from '../../../../common/coordinates';
import type { GpuState, RegisterFile } from '../../model/gpu-state';
import type { DumpFile } from './file';
import { readLaunches } from './launches';
import { Memory } from './memory';
import { Registers } from './registers';
import { readSections, Tables } from './sections';
import { type KernelIds, readThreads } from './threads';

/**
 * The GPU state in a core dump, whose format cudacoredump.h specifies. The tables are read now; registers, memory and
 * cubins when they are asked for. `kernelIds` gives cuda-gdb's numbers for the kernels of a live program.
 */
export async function readDump(file: DumpFile, kernelIds?: KernelIds): Promise<GpuState> {
  const tables = new Tables(await readSections(file));
  const launches = await readLaunches(tables);
  const threads = await readThreads(tables, launches, kernelIds);
  const memory = await Memory.open(tables, threads);
  const registers: Partial<Record<RegisterFile, Registers>> = {};
  const { devices, modules, smFaults } = launches;
  const { kernels, blocks, cells, warps, stacks, stackOf, exceptionOf, statusOf } = threads;
  const byIndex = new Map(blocks.map((block) => [`${block.kernel.id} ${block.index}`, block]));
  return {
    ...{ devices, modules, smFaults, allocations: memory.allocations },
    ...{ kernels, blocks, cells, warps, stacks, stackOf, exceptionOf, statusOf },

    threadOf(cell) {
      const block = warps[cell >> 5]?.block ?? blocks.findLast(({ firstCell }) => firstCell <= cell);
      if (!block) throw new RangeError(`No block holds cell ${cell}.`);
      const { kernel, index, firstCell } = block;
      return { kind: 'gpu', kernel: kernel.id, block: index, thread: fromLinearIndex(cell - firstCell, kernel.block) };
    },

    cellOf({ kernel, block: index, thread }) {
      const block = byIndex.get(`${kernel} ${index}`);
      if (!block || thread.some((at, axis) => at >= (block.kernel.block[axis] ?? 0))) return undefined;
      const cell = block.firstCell + linearIndex(thread, block.kernel.block);
      return stackOf[cell] === -1 ? undefined : cell;
    },

    async registers(name, number, wanted) {
      registers[name] ??= new Registers(tables, threads, name);
      return registers[name].read(number, wanted);
    },

    memory: (space, addresses, size, wanted) => memory.read(space, addresses, size, wanted),
  };
}
