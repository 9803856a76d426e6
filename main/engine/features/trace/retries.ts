import type { Trace } from './trace';

/** After a refused launch its thread got that kernel to run with the same arguments, or else some other launch. */
export type Sequel = 'retried' | 'replaced';

function isSameWork(trace: Trace, refused: number, accepted: number): boolean {
  const [first, second] = [trace.launchOf(refused), trace.launchOf(accepted)];
  if (!first?.kernel || first.kernel !== second?.kernel) return false;
  return Buffer.compare(first.parameters, second.parameters) === 0;
}

/** By call. A thread that first fetched results from the GPU has made up for nothing. */
export function sequelsOfRefusals(trace: Trace): Map<number, Sequel> {
  const sequels = new Map<number, Sequel>();
  const openByThread = new Map<number, number[]>();
  for (let call = 0; call < trace.calls; call++) {
    const isLaunch = trace.launchKernel.at(call) !== 0;
    const result = trace.result.at(call);
    if (openByThread.size === 0 && !(isLaunch && result > 0)) continue;
    const thread = trace.thread.at(call);
    const open = openByThread.get(thread) ?? [];
    if (isLaunch && result > 0) {
      open.push(call);
      openByThread.set(thread, open);
    } else if (result === 0 && (isLaunch || trace.functionOf(call).name.startsWith('cuMemcpyDtoH'))) {
      for (const refused of isLaunch ? open : [])
        sequels.set(refused, isSameWork(trace, refused, call) ? 'retried' : 'replaced');
      openByThread.delete(thread);
    }
  }
  return sequels;
}
