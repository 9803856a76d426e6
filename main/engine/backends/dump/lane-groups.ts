import { WARP_SIZE } from '../../../../protocol/coordinates';
import type { ResidentKernel } from '../../../../protocol/resident-threads';
import type { GpuState, Kernel } from '../../model/gpu-state';
import type { LaneGroup, Warp } from '../../model/lane-groups';
import { exceptionName } from './exceptions';

export interface DumpedWarps {
  warps: Warp[];
  exceptions: Map<LaneGroup, string>;
  /** Those that have just hit a breakpoint or a trap. */
  stopped: Set<LaneGroup>;
}

/** The warps of a dump, with their lanes grouped by call stack. */
export function warpsOfDump(state: GpuState, nameOf: (kernel: Kernel) => string): DumpedWarps {
  const kernels = new Map(
    state.kernels.map((kernel): [Kernel, ResidentKernel] => {
      const { id, device, gridId, grid, block, cluster } = kernel;
      return [kernel, { id, device, gridId, name: nameOf(kernel), grid, block, ...(cluster && { cluster }) }];
    }),
  );
  const pcs = state.stacks.map(({ pcs, syscallDepth }) => `0x${(pcs[syscallDepth] ?? pcs[0] ?? 0n).toString(16)}`);
  const dumped: DumpedWarps = { warps: [], exceptions: new Map(), stopped: new Set() };
  const groups = new Map<number, LaneGroup>();
  for (const [number, found] of state.warps.entries()) {
    const kernel = found && kernels.get(found.block.kernel);
    if (!found || !kernel) continue;
    const { sm, index: block, firstCell } = found.block;
    const index = number - firstCell / WARP_SIZE;
    const warp: Warp = { device: kernel.device, sm, slot: found.slot, kernel, block, index, groups: [] };
    groups.clear();
    for (let lane = 0, cell = number * WARP_SIZE; lane < WARP_SIZE; lane++, cell++) {
      const stack = state.stackOf[cell] as number;
      if (stack < 0) continue;
      const active = (found.activeLanes >>> lane) & 1;
      // The GPU gives a warp's exception to its divergent lanes too.
      const exception = active * (state.exceptionOf[cell] as number);
      const key = (stack * 256 + exception) * 2 + active;
      let group = groups.get(key);
      if (!group) {
        group = { warp, pc: pcs[stack] as string, lanes: [], active: active === 1, stack };
        groups.set(key, group);
        warp.groups.push(group);
        if (exception) dumped.exceptions.set(group, exceptionName(exception));
        if (active && found.atBreakpoint) dumped.stopped.add(group);
      }
      group.lanes.push(lane);
    }
    dumped.warps.push(warp);
  }
  return dumped;
}
