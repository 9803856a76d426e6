import type { Frame } from '../../../../protocol/session';
import { CUDA_ERRORS } from '../../model/cuda-errors';
import { runtimeErrorName } from '../../record/runtime-error-names';
import { placeOf, stackOf } from '../../record/sites';
import type { Trace } from '../../record/trace';
import { ApiLog, type Caller, callerOf } from './api-log';

function callerAt(trace: Trace, site: number): Caller {
  const frames = stackOf(trace, site).map(({ function: name, module }, level): Frame => {
    const library = /^(.*\.so[\d.]*)\+0x/.exec(module)?.[1];
    return { level, address: '', function: name, library };
  });
  return { ...callerOf(frames), location: placeOf(trace, site).location };
}

/** The runtime's failed calls in a recorded run, as a debugger would have told of them. */
export function runtimeFailuresOf(trace: Trace): ApiLog {
  const log = new ApiLog();
  const callers = new Map<number, Caller>();
  for (const { call, code, site, reasons } of trace.faults.runtimeFailures) {
    const caller = callers.get(site) ?? callerAt(trace, site);
    callers.set(site, caller);
    log.addFrom(caller, { call, code, name: runtimeErrorName(code), meaning: CUDA_ERRORS[code]?.[0] }, reasons);
  }
  return log;
}
