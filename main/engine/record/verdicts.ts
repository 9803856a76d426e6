// Which failed calls matter.
import type { CallOutcome } from '../../../protocol/trace';
import { isSticky, NOT_READY } from '../model/cuda-errors';
import { whyHandled } from '../model/handled-errors';
import { perRevision } from './per-revision';
import { type Sequel, sequelsOfRefusals } from './retries';
import { callerOf, frameKey, isRuntimeModule } from './sites';
import { PENDING, type Trace } from './trace';

export const DEINITIALIZED = 4;

/** Of the functions that are logged only when they fail, those that runtimes and programs call to find something out. */
const QUESTIONS =
  /^cu(Device|Driver|Ctx|Pointer|Stream|MemHost)\w*Get|Get\w*(Attributes?|Info|Count|Name|Range|Granularity)$|^cuGet|^cuOccupancy|Is[A-Z]|CanAccess|RetainAllocationHandle/;

/** Whether an error is one of the answers that a call gives in any healthy program. */
export function isAnswer(trace: Trace, call: number): boolean {
  const result = trace.result.at(call);
  if (isSticky(result) || trace.launchKernel.at(call) !== 0) return false;
  const { role, name } = trace.functionOf(call);
  if (result === DEINITIALIZED) return true;
  return role === 'quiet' ? QUESTIONS.test(name) : role === 'query' && result === NOT_READY;
}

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
    if (isSticky(trace.result.at(call))) state.call = call;
  }
  return state.call;
}

/** No code for this GPU, or PTX that the driver cannot compile. */
const UNLOADABLE = [209, 218, 222];

/** The kernel that a failed look-up was for. The runtime gives up its launch there, so the driver never sees one. */
export function unloadableKernel(trace: Trace, call: number): string | undefined {
  const isLookUp = UNLOADABLE.includes(trace.result.at(call)) && trace.functionOf(call).name === 'cuLibraryGetKernel';
  return isLookUp && isOwnCall(trace, call) ? trace.text(Number(trace.word(call, 'name'))) : undefined;
}

/** The failures of one function or kernel at one site, with one result. */
export interface Failure {
  /** The first of them. */
  call: number;
  count: number;
  /** Of refused launches: the least that followed any of them. */
  sequel?: Sequel;
  /** Why they are only a note, if they are. */
  handled?: string;
}

const keyOf = ({ site, functionId, result, launchKernel }: Trace, call: number) =>
  `${site.at(call)} ${functionId.at(call)} ${result.at(call)} ${launchKernel.at(call)}`;

function workedAfter(trace: Trace, call: number): boolean {
  for (let later = call + 1; later < trace.calls; later++)
    if (trace.result.at(later) === 0 && ['launch', 'copy', 'alloc'].includes(trace.functionOf(later).role)) return true;
  return false;
}

/**
 * What failed before any kernel's fault, in order. A library's failures are its own affair, unless one was the last
 * thing that happened before the program failed.
 */
export const failuresOf = perRevision((trace): Map<string, Failure> => {
  const failures = new Map<string, Failure>();
  const ofLibraries = new Set<string>();
  const fault = firstFault(trace);
  const sequels = sequelsOfRefusals(trace);
  let last: { any?: number; own?: Failure } = {};
  for (let at = 0; at < trace.failures.length && trace.failures.at(at) !== fault; at++) {
    const call = trace.failures.at(at);
    if (isAnswer(trace, call)) continue;
    const key = keyOf(trace, call);
    const sequel = sequels.get(call);
    let failure = failures.get(key);
    if (!failure && !ofLibraries.has(key)) {
      if (trace.launchKernel.at(call) !== 0 || isOwnCall(trace, call)) failure = { call, count: 0, sequel };
      if (failure) failures.set(key, failure);
      else ofLibraries.add(key);
    }
    last = { any: call, own: failure ?? last.own };
    if (!failure) continue;
    failure.count++;
    if (failure.sequel && sequel !== 'retried') failure.sequel = sequel;
  }
  const { exit, interrupted } = trace.notes;
  const mayHaveFailed = exit?.exitCode !== 0 && !interrupted && fault === undefined;
  for (const failure of failures.values()) {
    const { call, sequel } = failure;
    failure.handled = whyHandled({
      call: trace.functionOf(call).name,
      code: trace.result.at(call),
      launch: trace.launchKernel.at(call) !== 0 || unloadableKernel(trace, call) !== undefined,
      retried: sequel === 'retried',
      fatal: mayHaveFailed && failure === last.own && (exit !== undefined || !workedAfter(trace, last.any ?? call)),
    });
  }
  const final = exit && mayHaveFailed ? last.any : undefined;
  if (final !== undefined && ofLibraries.has(keyOf(trace, final)) && !workedAfter(trace, final))
    failures.set(keyOf(trace, final), { call: final, count: 1 });
  return failures;
});

/** While the program runs, nobody knows yet whether it will cope. */
const matters = (trace: Trace, failure: Failure | undefined) => failure && !(failure.handled && trace.notes.exit);

export function verdictOf(trace: Trace, call: number): CallOutcome {
  const result = trace.result.at(call);
  if (result === 0) return 'ok';
  if (result === PENDING) return 'pending';
  if (isSticky(result)) return call === firstFault(trace) ? 'failed' : 'consequence';
  if (isAnswer(trace, call)) return 'handled';
  const failure = failuresOf(trace).get(keyOf(trace, call));
  if (failure) return matters(trace, failure) ? 'failed' : 'handled';
  return trace.launchKernel.at(call) !== 0 || isOwnCall(trace, call) ? 'failed' : 'handled';
}

/** The first call of each failure that matters, in order, and then the one that first reported a kernel's fault. */
export function realFailures(trace: Trace, limit: number): number[] {
  const real = [...failuresOf(trace).values()].filter((failure) => matters(trace, failure));
  const fault = firstFault(trace);
  return [...real.slice(0, limit).map(({ call }) => call), ...(fault === undefined ? [] : [fault])];
}
