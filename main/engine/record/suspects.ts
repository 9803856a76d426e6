import { plural } from '../../../common/counts';
import { foldName } from '../../../common/names';
import { formatLocation } from '../../../common/paths';
import { kernelNamesOf } from './describe-graph';
import { graphOf } from './graphs';
import { perRevision } from './per-revision';
import { launchName, placeOf } from './sites';
import type { Trace } from './trace';
import { firstFault } from './verdicts';
import { unwaitedLaunches } from './waits';

export const MAX_SUSPECTS = 1000;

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

/** The one kernel that all these launches ran, if that is known. */
export function onlyKernelOf(trace: Trace, calls: number[]): string | undefined {
  const names = calls.flatMap((call) => {
    const launch = trace.launchOf(call);
    if (!launch?.graph) return launchName(trace, call);
    const graph = graphOf(trace, call, launch);
    return graph?.partial === false ? kernelNamesOf(trace, graph, 2) : undefined;
  });
  return new Set(names).size === 1 ? names[0] : undefined;
}

/** "scale", "scale in a graph" or "a graph of 3 kernels". */
export function suspectName(trace: Trace, call: number): string {
  const [kernel, graph] = [onlyKernelOf(trace, [call]), graphOf(trace, call)];
  if (kernel !== undefined) return graph ? `${kernel} in a graph` : kernel;
  return graph?.partial === false ? `a graph of ${plural(graph.nodes.length, 'kernel')}` : 'a graph';
}

/** Why a launch is a suspect, as a sentence. */
export function suspicionOf(trace: Trace, call: number): string {
  const { location, module } = placeOf(trace, trace.site.at(call));
  const where = location ? ` at ${formatLocation(location)}` : module ? ` in ${module}` : '';
  const lead = call < trace.carriedCalls ? 'The log no longer shows whether anything' : 'Nothing had';
  return `${lead} waited for ${foldName(suspectName(trace, call))}, launched${where}.`;
}
