import type { Session } from '../../session';
import { describeCall } from '../trace/describe';
import { shelf } from '../trace/shown';
import type { RunEvidence } from './diagnose';

/** One entry for each kernel and outcome. Undefined if some kernel may have run unseen, as those of a graph do. */
export function launchesOf(session: Session): RunEvidence['launches'] {
  const trace = shelf(session.engine).live;
  if (!trace || trace.droppedCalls > 0 || trace.damagedAt !== undefined) return undefined;
  const examples = new Map<string, number>();
  for (let at = 0; at < trace.launches.length; at++) {
    const call = trace.launches.at(at);
    examples.set(`${trace.launchKernel.at(call)} ${trace.result.at(call)}`, call);
  }
  const calls = [...examples.values()];
  if (calls.some((call) => trace.launchOf(call)?.graph)) return undefined;
  return calls.map((call) => {
    const { launch, resultName, driverSays } = describeCall(trace, call);
    return {
      kernel: trace.launchOf(call)?.kernel ? launch?.kernel : undefined,
      failure: launch?.status === 'never-ran' ? [resultName, driverSays].filter(Boolean).join(', ') : undefined,
    };
  });
}
