import { posix } from 'node:path';
import { threadKey } from '../../../../common/coordinates';
import { type LaneRef, WARP_SIZE } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import type { ResidentThreads } from '../../../../protocol/resident-threads';
import type { DumpTarget } from '../../../../protocol/target';
import { findTool } from '../../backends/cuda-gdb/find-debugger';
import { DeviceCode, type DeviceFunction } from '../../backends/dump/cubin/device-code';
import { functionNames } from '../../backends/dump/cubin/function-names';
import { disassemble } from '../../backends/dump/disassemble';
import { DamagedDump } from '../../backends/dump/file';
import { framesOfStacks } from '../../backends/dump/frames';
import { warpsOfDump } from '../../backends/dump/lane-groups';
import { readDump } from '../../backends/dump/read-dump';
import { openDumpFile } from '../../control/targets/dump-file';
import type { Engine } from '../../engine';
import type { Host } from '../../hosts/host';
import { pathResolver } from '../../hosts/paths';
import type { GpuState } from '../../model/gpu-state';
import type { Instruction } from '../disassembly/instructions';
import { decodeSass } from '../disassembly/sass';
import { groupByLine } from './group-by-line';
import { locateLanes } from './locate';
import type { CodeSource, ThreadSource } from './source';
import { MAX_FRAMES } from './stacks';

/**
 * Where the threads of a dump stand, without cuda-gdb, which takes seconds to open a full GPU's. Undefined where it
 * takes cuda-gdb after all: on another machine, with settings or a core for it, and for what cannot be read here.
 */
export async function threadsOfDump(engine: Engine, target: DumpTarget): Promise<ResidentThreads | undefined> {
  if (target.connection || target.hostCore || target.setup) return undefined;
  const resident = await engine
    .withHost(undefined, (host) => readThreads(host, engine.options.root, target))
    .catch((error) => (error instanceof DamagedDump ? undefined : Promise.reject(error)));
  const isMangled = resident?.groups.some((group) => group.function?.startsWith('_Z'));
  return isMangled ? undefined : resident;
}

async function readThreads(host: Host, root: string, target: DumpTarget): Promise<ResidentThreads> {
  const state = await readDump(await openDumpFile(host, (await pathResolver(host))(target.path)));
  const code = new DeviceCode(state.modules);
  const beside = target.debugger?.includes('/') && (await host.realPath(`${posix.dirname(target.debugger)}/nvdisasm`));
  const reader = codeOfDump(host, state, code, beside || (await findTool(host, root, 'nvdisasm'))[0]);
  const symbols = await Promise.all(state.kernels.map(({ entry, module }) => code.functionAt(entry, module)));
  const names = await functionNames(
    host,
    symbols.map((found) => found?.symbol ?? ''),
  );
  const { warps, exceptions, stopped } = warpsOfDump(
    state,
    (kernel) => names.get(symbols[state.kernels.indexOf(kernel)]?.symbol ?? '') || 'an unknown kernel',
  );
  const source: ThreadSource = {
    ...reader,
    devices: state.devices.map(({ id, sms, warpsPerSm }) => ({ id, sms, warpsPerSm })),
    warps,
    landed: false,
    stoppedIn: (group) => stopped.has(group),
    exceptions: async () => exceptions,
  };
  return groupByLine(source, await locateLanes(source));
}

function codeOfDump(host: Host, state: GpuState, code: DeviceCode, nvdisasm: string | undefined): CodeSource {
  const firstCells = new Map<string, number>();
  const warpKey = (lane: Omit<LaneRef, 'kind' | 'lane'>) => threadKey({ ...lane, kind: 'lane', lane: 0 });
  for (const [number, warp] of state.warps.entries())
    if (warp) firstCells.set(warpKey({ ...warp.block.kernel, sm: warp.block.sm, warp: warp.slot }), number * WARP_SIZE);
  const cellOf = (thread: LaneRef) => (firstCells.get(warpKey(thread)) ?? 0) + thread.lane;
  const moduleOf = (cell: number) => state.warps[cell >> 5]?.block.kernel.module;

  // Starts at once, so that nvdisasm runs while the stacks are named.
  const listings = listFunctions(host, state, code, nvdisasm);
  listings.catch(() => {});
  return {
    stacks: (threads) =>
      framesOfStacks(
        host,
        code,
        threads.map(cellOf).map((cell) => ({
          stack: state.stacks[state.stackOf[cell] ?? -1] ?? { pcs: [], syscallDepth: 0 },
          module: moduleOf(cell),
        })),
        MAX_FRAMES,
      ),

    async code(thread, address) {
      const found = await code.functionAt(BigInt(address), moduleOf(cellOf(thread)));
      const instructions = found && (await listings).get(found.start);
      if (!instructions) throw new WarplensError('not-found', `No instruction can be read at ${address}.`);
      return instructions;
    },

    async returnAddresses(threads) {
      const cells = Uint32Array.from(threads, cellOf);
      const [low, high] = [await state.registers('register', 20, cells), await state.registers('register', 21, cells)];
      return threads.map((_, at) =>
        high.presence[at] ? undefined : (BigInt(high.values[at] ?? 0) << 32n) | BigInt(low.values[at] ?? 0),
      );
    },
  };
}

/** The functions that threads stand in, by their start. */
async function listFunctions(host: Host, state: GpuState, code: DeviceCode, nvdisasm: string | undefined) {
  const byArchitecture = new Map<string, Map<bigint, DeviceFunction>>();
  for (const [at, { pcs, syscallDepth }] of state.stacks.entries()) {
    const kernel = state.warps[state.stackOf.indexOf(at) >> 5]?.block.kernel;
    const found = await code.functionAt(pcs[syscallDepth] ?? 0n, kernel?.module);
    const architecture = state.devices.find(({ id }) => id === kernel?.device)?.architecture ?? '';
    if (found)
      byArchitecture.set(architecture, (byArchitecture.get(architecture) ?? new Map()).set(found.start, found));
  }
  const listings = new Map<bigint, Instruction[]>();
  for (const [architecture, functions] of byArchitecture) {
    const listed = nvdisasm && (await disassemble(host, nvdisasm, architecture, [...functions.values()]));
    if (!listed)
      throw new WarplensError(
        'unsupported',
        `There is no nvdisasm that reads ${architecture} code.`,
        "Install the CUDA Toolkit's, or conda-forge's cuda-nvdisasm, and put it on PATH.",
      );
    for (const [at, start] of [...functions.keys()].entries())
      listings.set(
        start,
        (listed[at] ?? []).map((instruction) => ({ ...instruction, sass: decodeSass(instruction.text) })),
      );
  }
  return listings;
}
