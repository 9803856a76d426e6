import { cudaLibraryOf } from '../../../../common/cuda-libraries';
import { isUserSource } from '../../../../common/paths';
import type { SourceLocation } from '../../../../protocol/coordinates';
import type { Frame } from '../../../../protocol/session';
import type { CudaMessage, FailedCall } from '../../backends/cuda-gdb/messages';
import { isLaunchStub, standsForKernel } from '../../model/launch-stub';

export interface Caller {
  location?: SourceLocation;
  function?: string;
  /** The kernel, if the call came through the stub that nvcc makes for `<<<>>>`. */
  kernel?: string;
  /** A library made the call, and is likely to check the result. */
  library?: string;
}

export interface ApiFailure extends FailedCall {
  /** From the driver's log. */
  reasons: string[];
  caller?: Caller;
  count: number;
  /** How often the program was seen to go on without fetching the error. Absent where cuda-gdb kept quiet. */
  unfetched?: number;
}

export const LAUNCHES = /^cu(da)?(Launch(Cooperative)?Kernel|GraphLaunch)/;
/** No library tries these to see whether they work, so the driver's log is evidence enough. */
const NEVER_A_PROBE = /^cuMem(cpy|set|Free)/;
const FETCHES = /^cuda(GetLastError|PeekAtLastError)/;
/** Failures without a caller differ by the driver's words, of which there is no end. */
const MAX_UNPLACED = 100;
const MAX_REASONS = 6;

/** What cuda-gdb has said about failed calls, with repeats counted. */
export class ApiLog {
  readonly failures: ApiFailure[] = [];
  /** Driver calls that failed without failing a call of the program. */
  readonly internal: ApiFailure[] = [];
  /** Failures that came after the list was full. */
  dropped = 0;
  latest: ApiFailure | undefined;
  /** cuda-gdb no longer reports failed calls, so that the driver's log is all there is. */
  quiet = false;
  /** The program has not fetched the error of `latest` yet. */
  private awaitsFetch = false;
  private reasons: string[] = [];
  private returned: ApiFailure | undefined;
  private warning = '';

  /** The next call that fails may show that the program has fetched every error of the latest one's. */
  get fetchIsDue(): boolean {
    return this.awaitsFetch && this.latest?.unfetched === 1;
  }

  /** Says whether the log has changed. */
  hear(message: CudaMessage): boolean {
    // A warning is often printed twice.
    const warning = message.kind === 'failed-call' && message.warning && message.text !== this.warning;
    this.warning = warning ? message.text : '';
    if (warning) this.add(message);
    if (message.kind === 'driver-log') this.reasons = [...this.reasons, message.text].slice(-MAX_REASONS);
    if (message.kind !== 'driver-failure') return warning;
    const { call, code, name } = message;
    const failure = { call, code, name, reasons: this.reasons, count: 1 };
    const alike = (other: ApiFailure) => other.code === failure.code && other.reasons[0] === failure.reasons[0];
    const again = this.quiet ? this.failures.findLast(alike) : undefined;
    if (again) again.count++;
    else
      this.returned = this.count(
        this.quiet && (LAUNCHES.test(call) || NEVER_A_PROBE.test(call)) ? this.failures : this.internal,
        failure,
      );
    this.reasons = [];
    return true;
  }

  /** Takes an error that cuda-gdb stopped for, or warned of. */
  add(failed: FailedCall, frames?: Frame[], reasons = this.reasons): ApiFailure {
    return this.addFrom(frames && callerOf(frames), failed, reasons);
  }

  addFrom(caller: Caller | undefined, { call, code, name, meaning }: FailedCall, reasons: string[]): ApiFailure {
    const { latest, returned } = this;
    if (FETCHES.test(call) && latest?.code === code) {
      if (this.awaitsFetch && latest.unfetched) latest.unfetched--;
      this.awaitsFetch = false;
      return latest;
    }
    if (returned?.code === code) reasons = [...this.uncount(this.internal, returned), ...reasons];
    // The runtime's own call to the driver is reported first, as if it were another.
    const nested = latest?.code === code && /^cu[A-Z]/.test(latest.call) && call.startsWith('cuda');
    if (nested && latest.caller?.location?.line === caller?.location?.line)
      reasons = [...this.uncount(this.failures, latest), ...reasons];
    this.reasons = [];
    this.returned = undefined;
    this.latest = this.count(this.failures, { call, code, name, meaning, reasons, caller, count: 1 });
    this.latest.unfetched = (this.latest.unfetched ?? 0) + 1;
    this.awaitsFetch = true;
    return this.latest;
  }

  private count(list: ApiFailure[], failure: ApiFailure): ApiFailure {
    const { call, code, caller, reasons } = failure;
    const known = list.findLast(
      (other) =>
        other.call === call &&
        other.code === code &&
        (caller ? JSON.stringify(other.caller) === JSON.stringify(caller) : other.reasons[0] === reasons[0]),
    );
    // The driver's log can come after the stop for its call, so a repeat may be the first to bring the reason.
    if (known?.reasons.length === 0) known.reasons = reasons;
    if (known) known.count++;
    else if (caller || list.length < MAX_UNPLACED) list.push(failure);
    else if (list === this.failures) this.dropped++;
    return known ?? failure;
  }

  private uncount(list: ApiFailure[], failure: ApiFailure): string[] {
    if (--failure.count === 0 && list.includes(failure)) list.splice(list.indexOf(failure), 1);
    return failure.reasons;
  }
}

/** cuda-gdb may not see the tracer, whose frames then have neither a name nor a library. */
const isApi = (frame: Frame) =>
  !(frame.function || frame.library) ||
  /^the CUDA/.test(cudaLibraryOf(frame) ?? '') ||
  /warplens/.test(frame.library ?? '') ||
  /^(_*cuda[A-Z]|libcudart_static)/.test(frame.function ?? '');

export function callerOf(frames: Frame[]): Caller {
  const stub = frames.findLastIndex((frame) => isLaunchStub(frame.function));
  const above = frames[stub + 1]?.function;
  const kernel = standsForKernel(above, frames[stub]?.function) ? above : undefined;
  const outer = frames.slice(stub + (kernel ? 2 : 1));
  const direct = outer.find((frame) => !isApi(frame));
  const own = outer.find(({ file }) => isUserSource(file));
  const { file, line } = own ?? {};
  return {
    ...(file && line ? { location: { file, line } } : {}),
    function: (own ?? direct)?.function,
    kernel,
    library: direct?.library && (cudaLibraryOf(direct) ?? direct.library.split('/').at(-1)),
  };
}
