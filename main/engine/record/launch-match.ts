import { sameDim3 } from '../../../common/coordinates';
import type { Dim3 } from '../../../protocol/coordinates';
import { bareName } from '../model/launch-stub';
import { graphOf, type KernelRun, kernelRuns } from './graphs';
import { kernelOf } from './sites';
import { type LaunchRecord, PENDING, type Trace } from './trace';
import { firstFault } from './verdicts';
import { unwaitedLaunches } from './waits';

/**
 * A kernel as the GPU shows it. A dump gives its mangled `symbol`, and cuda-gdb only a `name` of its own spelling.
 * A kernel that had ended when its fault arrived has no shape.
 */
export type RunningKernel = { grid?: Dim3; block?: Dim3 } & ({ symbol: string } | { name: string });

const MAX_ALIGNMENT = 256;

/** Unfinished when the call `fault` returned, or else now. With CUDA_LAUNCH_BLOCKING that is a call under way. */
function unfinishedLaunches(trace: Trace, fault: number | undefined): number[] {
  const underWay = trace.launches
    .toArray()
    .filter((call) => call === fault || (trace.result.at(call) === PENDING && call < (fault ?? trace.calls)));
  return [...unwaitedLaunches(trace, fault ?? trace.calls), ...underWay].sort((a, b) => a - b);
}

/**
 * The launches that this kernel can be by its name and shape, in the order of the run. A graph that the log does not
 * know whole is among them as itself. None if the log has dropped calls, since the true one may be among those.
 */
export function runsOfKernel(trace: Trace, kernel: RunningKernel): KernelRun[] {
  if (trace.droppedCalls > 0 || trace.damagedAt !== undefined || trace.notes.origin === 'events') return [];
  const hasName = (id: number) =>
    'symbol' in kernel
      ? trace.kernels.get(id)?.symbol === kernel.symbol
      : [kernelOf(trace, id).name, trace.kernels.get(id)?.symbol ?? ''].some(
          (name) => bareName(name) === bareName(kernel.name),
        );
  // The kernel 0 is one that the driver would not name.
  const named = new Set([0, ...[...trace.kernels.keys()].filter(hasName)]);
  const fits = ({ launch }: KernelRun) =>
    named.has(launch.kernel) &&
    sameDim3(launch.grid, kernel.grid ?? launch.grid) &&
    sameDim3(launch.block, kernel.block ?? launch.block);
  return unfinishedLaunches(trace, 'symbol' in kernel ? firstFault(trace) : undefined).flatMap((call) => {
    const launch = named.has(trace.launchKernel.at(call) - 1) ? trace.launchOf(call) : undefined;
    if (!launch || launch.captured) return [];
    const isKnown = !launch.graph || graphOf(trace, call)?.partial === false;
    return [...kernelRuns(trace, call).filter(fits), ...(isKnown ? [] : [{ call, launch }])];
  });
}

/** The log has parameters without the padding between them. Each can be aligned to whatever divides its size. */
function hasParameters(sizes: number[], logged: Uint8Array, actual: Uint8Array): boolean {
  let ends = new Set([0]);
  let from = 0;
  for (const size of sizes) {
    const bytes = logged.subarray(from, from + size);
    from += size;
    const slack = Math.min(size & -size, MAX_ALIGNMENT) || 1;
    const starts = [...ends].flatMap((end) => Array.from({ length: slack }, (_, padding) => end + padding));
    const equal = (start: number) =>
      start + size <= actual.length && bytes.every((byte, at) => actual[start + at] === byte);
    ends = new Set(starts.filter(equal).map((start) => start + size));
  }
  return ends.size > 0;
}

/** Those of these launches whose parameters are the GPU's. One whose parameters are unknown counts if no other does. */
export function withParameters(trace: Trace, runs: KernelRun[], actual: Uint8Array): KernelRun[] {
  const sizesOf = ({ kernel }: LaunchRecord) => trace.kernels.get(kernel)?.parameterSizes ?? [];
  const isKnown = ({ launch }: KernelRun) => {
    const bytes = sizesOf(launch).reduce((sum, size) => sum + size, 0);
    return !launch.graph && bytes > 0 && bytes <= launch.parameters.length;
  };
  const equal = runs.filter((run) => isKnown(run) && hasParameters(sizesOf(run.launch), run.launch.parameters, actual));
  return equal.length > 0 ? equal : runs.filter((run) => !isKnown(run));
}
