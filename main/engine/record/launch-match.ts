import { sameDim3 } from '../../../common/coordinates';
import type { Dim3 } from '../../../protocol/coordinates';
import { bareName } from '../model/launch-stub';
import { graphOf, type KernelRun, replayedRuns } from './graphs';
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

/** The kernels that some calls ran. A graph that the log does not know whole is among them as itself. */
export function possibleRuns(trace: Trace, calls: number[], fits = (_: KernelRun) => true): KernelRun[] {
  const whole = calls.flatMap((call) => {
    const launch = trace.launchOf(call);
    if (!launch || launch.captured) return [];
    return (launch.graph ? graphOf(trace, call, launch)?.partial !== false : fits({ call, launch }))
      ? { call, launch }
      : [];
  });
  return [...whole, ...replayedRuns(trace, calls).filter(fits)].sort((a, b) => a.call - b.call);
}

/**
 * The launches that this kernel can be by its name and shape, in the order of the run. None if the log has dropped
 * calls, since the true one may be among those.
 */
export function runsOfKernel(trace: Trace, kernel: RunningKernel, alsoFinished = false): KernelRun[] {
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
  const calls = alsoFinished
    ? trace.launches.toArray().filter((call) => trace.result.at(call) === 0)
    : unfinishedLaunches(trace, 'symbol' in kernel ? firstFault(trace) : undefined);
  const likely = calls.filter((call) => named.has(trace.launchKernel.at(call) - 1));
  return possibleRuns(trace, likely, fits);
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

/**
 * The launches that a kernel in a dump can be. While the driver writes a dump, a wait for the kernel can succeed. So if
 * no unfinished launch fits, finished ones do that have its very parameters.
 */
export function runsOfDumped(trace: Trace, kernel: RunningKernel, parameters: Uint8Array | undefined): KernelRun[] {
  const unfinished = runsOfKernel(trace, kernel);
  if (!parameters) return unfinished;
  const exact = withParameters(trace, unfinished, parameters);
  if (exact.length > 0) return exact;
  const withBytes = runsOfKernel(trace, kernel, true).filter(({ launch }) => launch.kernel !== 0);
  return withParameters(trace, withBytes, parameters);
}

/**
 * Without the launches that came too late to have this grid id. The driver numbers a device's grids in order from 1,
 * its own kernels among them, so the id rules out none that came early. A graph's nodes keep theirs from replay to replay.
 */
export function withGridId(trace: Trace, runs: KernelRun[], gridId: number): KernelRun[] {
  if (runs.length < 2 || gridId < 1) return runs;
  const counts = new Map<string, number>();
  const inTime = new Set<number>();
  for (const call of trace.launches.toArray()) {
    const launch = trace.launchOf(call);
    // Only within a thread is the order of the log surely the driver's.
    const queue = `${trace.thread.at(call)} ${launch?.device}`;
    const earlier = counts.get(queue) ?? 0;
    if (earlier < gridId) inTime.add(call);
    if (trace.result.at(call) === 0 && !launch?.captured && !launch?.graph) counts.set(queue, earlier + 1);
  }
  const left = runs.filter(({ call, node, launch }) => node || launch.graph || inTime.has(call));
  return left.length > 0 ? left : runs;
}
