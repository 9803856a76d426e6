import { group as groupBy } from 'd3-array';
import { DeviceCode } from '../../../backends/dump/cubin/device-code';
import { functionNames, kernelNames } from '../../../backends/dump/cubin/function-names';
import { exceptionName } from '../../../backends/dump/exceptions';
import type { Host } from '../../../hosts/host';
import type { GpuState, Kernel } from '../../../model/gpu-state';
import type { FaultEvidence, WarpEvidence } from '../../rules/device-fault/evidence';

interface Recorded {
  exception: number;
  pc?: bigint;
  kernel?: Kernel;
  warp?: WarpEvidence;
}

const MAX_FAULTS = 8;

/** What a dump's own tables say of its faults: those of its warps, and those that only an SM still knows of. */
export async function recordedFaults(host: Host, state: GpuState): Promise<FaultEvidence[]> {
  const code = new DeviceCode(state.modules);
  const ofWarps = faultsOfWarps(state);
  const all: Recorded[] = [...ofWarps];
  for (const { device, sm, exception, errorPc: pc } of state.smFaults) {
    if (ofWarps.some((one) => one.exception === exception && (pc === undefined || one.pc === pc))) continue;
    // The kernel is the one whose code faulted; failing that, the only one that can have been on the SM.
    const start = pc === undefined ? undefined : (await code.functionAt(pc))?.start;
    const onDevice = state.kernels.filter((kernel) => kernel.device === device);
    const onSm = onDevice.filter((kernel) => state.blocks.some((block) => block.kernel === kernel && block.sm === sm));
    const likely = onSm.length > 0 ? onSm : onDevice;
    const kernel = onDevice.find(({ entry }) => entry === start) ?? (likely.length === 1 ? likely[0] : undefined);
    all.push({ exception, pc, kernel });
  }
  const alike = [...groupBy(all, ({ exception, pc, kernel }) => `${exception} ${pc} ${kernel?.id}`).values()];
  const kernels = await kernelNames(host, state, code);
  const faults: FaultEvidence[] = [];
  for (const some of alike.slice(0, MAX_FAULTS)) {
    const { exception, pc, kernel } = some[0] as Recorded;
    const lines = pc === undefined ? [] : await code.linesAt(pc, kernel?.module);
    const symbols = lines.map(({ symbol }) => symbol);
    const names = await functionNames(host, symbols);
    const warps = some.flatMap(({ warp }) => warp ?? []);
    faults.push({
      exceptions: [exceptionName(exception)],
      kernel: kernel && kernels.get(kernel),
      kernelId: kernel?.id ?? 0,
      chain: lines.map(({ symbol, file, line }) => ({
        label: names.get(symbol) ?? symbol,
        ...(file && line ? { location: { file, line } } : {}),
      })),
      warps,
      unreadWarps: 0,
      missing:
        warps.length > 0 ? [] : ['The warps had exited when the fault arrived: compute-sanitizer can find them.'],
    });
  }
  return faults;
}

function faultsOfWarps(state: GpuState): Recorded[] {
  return state.warps.flatMap((warp, number) => {
    if (!warp) return [];
    const cells = Array.from({ length: 32 }, (_, lane) => number * 32 + lane).filter(
      (cell) => state.exceptionOf[cell] && (warp.activeLanes >>> (cell & 31)) & 1,
    );
    const [first] = cells;
    if (first === undefined) return [];
    const lanes = cells.map((cell) => ({ lane: cell & 31, thread: state.threadOf(cell).thread }));
    const { kernel, index: block } = warp.block;
    return { exception: state.exceptionOf[first] ?? 0, pc: warp.errorPc, kernel, warp: { block, lanes } };
  });
}
