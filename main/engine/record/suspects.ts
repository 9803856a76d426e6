import { perRevision } from './per-revision';
import type { Trace } from './trace';
import { firstFault } from './verdicts';
import { unwaitedLaunches } from './waits';

const MAX_SUSPECTS = 1000;

/**
 * The launches that may have been running when a call was made, or else at the end of the trace, the latest first.
 * None if the log has dropped calls, since the guilty one may be among those.
 */
export function launchesInFlight(trace: Trace, before = trace.calls): number[] {
  const suspects: number[] = [];
  for (const call of trace.droppedCalls > 0 ? [] : unwaitedLaunches(trace, before))
    if (trace.launchOf(call)?.captured === false && suspects.push(call) === MAX_SUSPECTS) break;
  return suspects;
}

/** Those in flight when a kernel's fault was first reported. */
export const suspectLaunches = perRevision((trace): number[] => {
  const fault = firstFault(trace);
  return fault === undefined ? [] : launchesInFlight(trace, fault);
});
