import type { Trace } from './trace';

/** A thread's refusals since its last launch, and the latest call with which it has got on with other things. */
interface Refusals {
  calls: number[];
  wentOnAt: number;
}

/** A tuner's loop comes back to the same place. A fallback stands elsewhere, but follows at once. */
function isRetry(trace: Trace, refused: number, accepted: number, wentOnAt: number): boolean {
  if (wentOnAt > refused && trace.site.at(refused) !== trace.site.at(accepted)) return false;
  const [first, second] = [trace.launchOf(refused), trace.launchOf(accepted)];
  if (!first?.kernel || first.kernel !== second?.kernel) return false;
  return Buffer.compare(first.parameters, second.parameters) === 0;
}

/** The refused launches whose kernel then ran with the same arguments, before their thread fetched any results. */
export function retriedLaunches(trace: Trace): Set<number> {
  const retried = new Set<number>();
  const byThread = new Map<number, Refusals>();
  for (let call = 0; call < trace.calls; call++) {
    const isLaunch = trace.launchKernel.at(call) !== 0;
    const result = trace.result.at(call);
    if (byThread.size === 0 && !(isLaunch && result > 0)) continue;
    const thread = trace.thread.at(call);
    const open = byThread.get(thread) ?? { calls: [], wentOnAt: -1 };
    const { name, role } = trace.functionOf(call);
    if (isLaunch && result > 0) {
      open.calls.push(call);
      byThread.set(thread, open);
    } else if (isLaunch && result === 0) {
      for (const refused of open.calls) if (isRetry(trace, refused, call, open.wentOnAt)) retried.add(refused);
      byThread.delete(thread);
    } else if (name.startsWith('cuMemcpyDtoH')) {
      byThread.delete(thread);
    } else if (['copy', 'wait', 'alloc', 'free'].includes(role)) {
      open.wentOnAt = call;
    }
  }
  return retried;
}
