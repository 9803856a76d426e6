import type { SourceLocation } from '../../../../protocol/coordinates';
import { describeCall, launchCalls } from '../../record/describe';
import { launchName, placeOf } from '../../record/sites';
import type { Trace } from '../../record/trace';

export interface KnownAllocation {
  start: bigint;
  bytes: number;
  freed?: boolean;
  /** Where it was allocated. */
  location?: SourceLocation;
}

export interface KnownLaunch {
  kernel: string;
  location?: SourceLocation;
}

/** The latest launch of each kernel that ran, the latest first. One that was captured counts if any graph was launched. */
export function kernelsLaunched(trace: Trace): KnownLaunch[] {
  if (trace.droppedCalls > 0) return [];
  const latest = new Map<string, KnownLaunch>();
  for (let at = trace.launches.length - 1; at >= 0; at--) {
    const call = trace.launches.at(at);
    const kernel = launchName(trace, call);
    if (latest.has(kernel) || trace.result.at(call) !== 0) continue;
    if (latest.has('graph') || !trace.launchOf(call)?.captured)
      latest.set(kernel, { kernel, location: placeOf(trace, trace.site.at(call)).location });
  }
  if (latest.size > 1 && graphsAreCaptured(trace)) latest.delete('graph');
  return [...latest.values()];
}

function graphsAreCaptured(trace: Trace): boolean {
  const used = [...trace.functions.values()].map(({ name }) => name);
  return used.includes('cuStreamEndCapture') && !used.some((name) => /^cuGraphAdd(Kernel)?Node$/.test(name));
}

/** The allocation that holds an address, or else the nearest, unless the log may have missed some. */
export function allocationNear(trace: Trace, address: bigint): KnownAllocation | undefined {
  const found = trace.droppedEssentials === 0 ? trace.allocations.near(address) : undefined;
  if (!found) return undefined;
  // A stream frees in its own time, so kernels that were launched before may still use the memory.
  const freed = found.freedBy !== undefined && trace.functionOf(found.freedBy).name !== 'cuMemFreeAsync';
  return {
    start: found.start,
    bytes: found.bytes,
    freed,
    location: placeOf(trace, trace.site.at(found.call)).location,
  };
}

/** One entry for each kernel and outcome. Undefined if some kernel may have run unseen, as those of a graph do. */
export function launchOutcomes(trace: Trace): { kernel?: string; failure?: string }[] | undefined {
  // The tracer may not have got into the program.
  const unseen = trace.notes.origin !== 'events' && trace.calls === 0;
  if (unseen || trace.droppedCalls > 0 || trace.damagedAt !== undefined) return undefined;
  const examples = new Map<string, number>();
  for (const call of launchCalls(trace))
    examples.set(`${trace.launchKernel.at(call) || -call} ${trace.result.at(call)}`, call);
  const calls = [...examples.values()];
  if (calls.some((call) => trace.launchOf(call)?.graph)) return undefined;
  return calls.map((call) => {
    const { launch, resultName, driverSays, explanation = driverSays } = describeCall(trace, call);
    return {
      kernel: trace.launchOf(call)?.kernel === 0 ? undefined : launch?.kernel,
      failure: launch?.status === 'never-ran' ? [resultName, explanation].filter(Boolean).join(', ') : undefined,
    };
  });
}
