import type { Session } from '../../control/session';
import { allocationSources } from '../../inspect/memory/allocations';
import { liveTrace } from '../../record/live';
import { launchName, placeOf } from '../../record/sites';
import type { Trace } from '../../record/trace';
import { type KnownLaunch, sessionFindings } from '../findings';

/** A kernel that was captured counts if any graph was launched. */
function kernelsLaunched(trace: Trace): KnownLaunch[] {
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

/** Tells findings and memory views of launches, and where allocations begin and end, unless the log may have missed some. */
export function supplyEvidence(session: Session): void {
  const live = liveTrace(session);
  sessionFindings(session).kernelsLaunched = async () => {
    const trace = await live.refresh();
    return trace.droppedCalls === 0 ? kernelsLaunched(trace) : [];
  };
  allocationSources(session).push(async (address) => {
    const trace = await live.read();
    const found = trace.droppedEssentials === 0 ? trace.allocations.holding(address, trace.calls) : undefined;
    // Mappings often lie side by side to make one buffer, so the end of one is no bound.
    return found && found.kind !== 'mapped' ? { address: found.start, bytes: found.bytes } : undefined;
  });
  sessionFindings(session).allocationNear = async (address) => {
    const trace = await live.refresh();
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
  };
}
