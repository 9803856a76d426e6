import type { Session } from '../../session';
import { findingsBoard } from '../findings/board';
import { allocationSources } from '../memory/allocations';
import { liveTrace } from './live';
import { placeOf } from './sites';

/** Tells findings and memory views where allocations begin and end, unless the log may have missed some. */
export function supplyBounds(session: Session): void {
  const live = liveTrace(session);
  allocationSources(session).push(async (address) => {
    const trace = await live.read();
    const found = trace.droppedEssentials === 0 ? trace.allocations.holding(address, trace.calls) : undefined;
    // Mappings often lie side by side to make one buffer, so the end of one is no bound.
    return found && found.kind !== 'mapped' ? { address: found.start, bytes: found.bytes } : undefined;
  });
  findingsBoard(session).allocationNear = async (address) => {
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
