import type { Trace } from './trace';

/** After a refused launch its thread got that kernel to run with the same arguments, or else some other launch. */
export type Sequel = 'retried' | 'replaced';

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

/** By call. A thread that first fetched results from the GPU has made up for nothing. */
export function sequelsOfRefusals(trace: Trace): Map<number, Sequel> {
  const sequels = new Map<number, Sequel>();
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
      for (const refused of open.calls)
        sequels.set(refused, isRetry(trace, refused, call, open.wentOnAt) ? 'retried' : 'replaced');
      byThread.delete(thread);
    } else if (name.startsWith('cuMemcpyDtoH')) {
      byThread.delete(thread);
    } else if (['copy', 'wait', 'alloc', 'free'].includes(role)) {
      open.wentOnAt = call;
    }
  }
  return sequels;
}
