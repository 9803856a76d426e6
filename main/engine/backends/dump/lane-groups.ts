import { WARP_SIZE } from '../../../../protocol/coordinates';
import type { ResidentKernel } from '../../../../protocol/resident-threads';
import { hex } from '../../model/address';
import type { GpuState, Kernel } from '../../model/gpu-state';
import type { LaneGroup, Warp } from '../../model/lane-groups';
import { exceptionName } from './exceptions';

/** The warps of a dump, with their lanes grouped by call stack. */
export function warpsOfDump(state: GpuState, nameOf: (kernel: Kernel) => string) {
  const kernels = new Map(
    state.kernels.map((kernel): [Kernel, ResidentKernel] => {
      const { id, device, gridId, grid, block, cluster } = kernel;
      return [kernel, { id, device, gridId, name: nameOf(kernel), grid, block, ...(cluster && { cluster }) }];
    }),
  );
  const pcs = state.stacks.map(({ pcs, syscallDepth }) => hex(pcs[syscallDepth] ?? pcs[0] ?? 0n));
  const warps: Warp[] = [];
  const exceptions = new Map<LaneGroup, string>();
  // Those that have just hit a breakpoint or a trap.
  const stopped = new Set<LaneGroup>();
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
        if (exception) exceptions.set(group, exceptionName(exception));
        if (active && found.atBreakpoint) stopped.add(group);
      }
      group.lanes.push(lane);
    }
    warps.push(warp);
  }
  return {
    warps,
    stopIsExact: true,
    stoppedIn: (group: LaneGroup) => stopped.has(group),
    exceptions: async () => exceptions,
  };
}
