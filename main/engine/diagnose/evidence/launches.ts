import type { Session } from '../../control/session';
import { describeCall, launchCalls } from '../../record/describe';
import { liveTrace } from '../../record/live';
import type { RunEvidence } from '../rules/unhit';

/** One entry for each kernel and outcome. Undefined if some kernel may have run unseen, as those of a graph do. */
export async function launchesOf(session: Session): Promise<RunEvidence['launches']> {
  const trace = await liveTrace(session).refresh();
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
