import { integer, type MiTuple, text } from '../../../../gdbmi/records';
import { address } from '../../../../gdbmi/replies';
import type { DeviceException, ProgramExit, StopInfo, StopReason } from '../../../../protocol/session';

/** Why we expect a stop, which `*stopped` alone does not always tell. */
export type Expected = 'entry' | 'pause' | 'attach' | 'dump' | undefined;

const DESCRIPTIONS: Record<StopReason, string> = {
  entry: 'Stopped at the start of the program',
  breakpoint: 'Stopped at a breakpoint',
  step: 'Stopped after a step',
  pause: 'Paused',
  'kernel-launch': 'Stopped at a kernel launch',
  'api-error': 'Stopped at a failed CUDA call',
  exception: 'Stopped by a GPU exception',
  signal: 'Stopped by a signal',
  attach: 'Attached and paused',
  dump: 'GPU dump',
};

/** cuda-gdb's name for a host thread's SIGBUS or SIGSEGV in managed memory. It cannot be delivered. */
export const MANAGED_MEMORY_FAULT = 'CUDA_EXCEPTION_15';

/** The signals with which a program is paused. */
export const isInterrupt = (signal: string | undefined) => signal === 'SIGINT' || signal === 'SIGSTOP';

export function decodeExit(fields: MiTuple): ProgramExit | undefined {
  const reason = text(fields, 'reason');
  if (reason === 'exited-signalled') return { signal: text(fields, 'signal-name') };
  // gdb gives the code in octal.
  return reason?.startsWith('exited') ? { exitCode: Number.parseInt(text(fields, 'exit-code') ?? '0', 8) } : undefined;
}

export function decodeStop(fields: MiTuple, expected: Expected): Omit<StopInfo, 'id' | 'halt' | 'thread'> {
  const name = text(fields, 'signal-name');
  const meaning = text(fields, 'signal-meaning') ?? '';
  const exception = decodeException(fields);
  const reason = classify(fields, expected, exception !== undefined);
  const breakpoint = text(fields, 'bkptno');
  const signal = name && ['exception', 'signal', 'api-error'].includes(reason) ? { name, meaning } : undefined;
  const detail = exception?.name ?? (reason === 'signal' ? `${name}, ${meaning}` : undefined);
  return {
    reason,
    description: detail ? `${DESCRIPTIONS[reason]}: ${detail}` : DESCRIPTIONS[reason],
    ...(breakpoint && { breakpoint }),
    ...(signal && { signal }),
    ...(exception && { exception }),
  };
}

function classify(fields: MiTuple, expected: Expected, faulted: boolean): StopReason {
  const reason = text(fields, 'reason');
  const signal = text(fields, 'signal-name');
  if (expected === 'dump') return 'dump';
  if (faulted) return 'exception';
  if (signal === 'CUDA API ERROR') return 'api-error';
  if (expected === 'attach') return 'attach';
  if (signal) return signal === '0' || (isInterrupt(signal) && expected === 'pause') ? 'pause' : 'signal';
  if (reason === 'breakpoint-hit' && text(fields, 'disp') === 'del' && expected === 'entry') return 'entry';
  if (reason === 'breakpoint-hit') return text(fields, 'bkptno') ? 'breakpoint' : 'kernel-launch';
  if (reason?.includes('watchpoint')) return 'breakpoint';
  return reason === undefined && fields.CudaFocus ? 'kernel-launch' : 'step';
}

function decodeException(fields: MiTuple): DeviceException | undefined {
  if (text(fields, 'signal-name') === MANAGED_MEMORY_FAULT) return undefined;
  const signalled = text(fields, 'signal-name')?.startsWith('CUDA_EXCEPTION');
  const name = text(fields, 'exception_name') ?? (signalled ? text(fields, 'signal-meaning') : undefined);
  if (!name) return undefined;
  const pc = address(fields, 'pc');
  const file = text(fields, 'filename');
  const line = integer(fields, 'line');
  return { name, ...(pc && { pc }), ...(file && line ? { location: { file, line } } : {}) };
}
