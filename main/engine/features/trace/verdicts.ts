// Which failed calls matter.
import type { FindingKind } from '../../../../protocol/findings';
import type { Verdict } from '../../../../protocol/trace';
import { firstWhere } from './column';
import { callerOf, frameKey, isRuntimeModule } from './sites';
import { PENDING, type Trace } from './trace';

export const NOT_READY = 600;
export const DEINITIALIZED = 4;

/** Results that a kernel's fault leaves behind. Every later call in the context returns the same. */
export const KERNEL_FAULTS: Record<number, [FindingKind, string]> = {
  700: ['illegal-address', 'used an illegal address'],
  702: ['hang', 'ran past the display watchdog’s time limit'],
  710: ['assert', 'failed an assertion'],
  714: ['stack-overflow', 'overflowed or corrupted its stack'],
  715: ['other', 'met an illegal instruction'],
  716: ['misaligned-address', 'used a misaligned address'],
  717: ['illegal-address', 'used an address in the wrong memory space'],
  718: ['other', 'jumped to an invalid address'],
  719: ['other', 'trapped or faulted'],
};

/** Whether the program's own code made the call, not a library that may have expected it to fail. */
function isOwnCall(trace: Trace, call: number): boolean {
  const site = trace.site.at(call);
  const caller = callerOf(trace, site);
  if (caller === undefined) return true;
  if (isRuntimeModule(caller)) return false;
  const hasLines = (trace.sites.get(site) ?? []).some(
    (address) => address.module === caller && trace.notes.frames.get(frameKey(address))?.[0]?.location,
  );
  return caller === trace.program || hasLines;
}

const faults = new WeakMap<Trace, { searched: number; call?: number }>();

/** The call that first reported a kernel's fault. */
export function firstFault(trace: Trace): number | undefined {
  const state = faults.get(trace) ?? { searched: 0 };
  faults.set(trace, state);
  for (; state.call === undefined && state.searched < trace.failures.length; state.searched++) {
    const call = trace.failures.at(state.searched);
    if (KERNEL_FAULTS[trace.result.at(call)]) state.call = call;
  }
  return state.call;
}

export function verdictOf(trace: Trace, call: number): Verdict {
  const result = trace.result.at(call);
  if (result === 0) return 'ok';
  if (result === PENDING) return 'pending';
  if (KERNEL_FAULTS[result]) return call === firstFault(trace) ? 'failed' : 'consequence';
  if (trace.launchKernel.at(call) !== 0) return 'failed';
  const { role } = trace.functionOf(call);
  const expected = role === 'quiet' || (role === 'query' && result === NOT_READY) || result === DEINITIALIZED;
  return expected || !isOwnCall(trace, call) ? 'handled' : 'failed';
}

/** No code for this GPU, or PTX that the driver cannot compile. */
const UNLOADABLE = [209, 218, 222];

/** The kernel that a failed look-up was for. The runtime gives up its launch there, so the driver never sees one. */
export function unloadableKernel(trace: Trace, call: number): string | undefined {
  const isLookUp = UNLOADABLE.includes(trace.result.at(call)) && trace.functionOf(call).name === 'cuLibraryGetKernel';
  return isLookUp && isOwnCall(trace, call) ? trace.text(Number(trace.word(call, 'name'))) : undefined;
}

/** How many failures are judged in search of the first that matters. */
const MAX_JUDGED = 20_000;

/** The failures that matter, in order. */
export function realFailures(trace: Trace, limit: number): number[] {
  const found: number[] = [];
  const { failures } = trace;
  const fault = firstFault(trace);
  const beforeFault = firstWhere(failures.length, (at) => failures.at(at) >= (fault ?? Infinity));
  for (let at = 0; at < Math.min(beforeFault, MAX_JUDGED) && found.length < limit; at++)
    if (verdictOf(trace, failures.at(at)) === 'failed') found.push(failures.at(at));
  return fault === undefined ? found : [...found, fault];
}
