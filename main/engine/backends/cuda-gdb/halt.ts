import { integer, type MiTuple, text, tuple } from '../../../../gdbmi/records';
import { address, decodeFrame } from '../../../../gdbmi/replies';
import type { Focus } from '../../../../protocol/coordinates';
import type { DeviceException, Frame, ProgramExit, StopInfo, StopReason } from '../../../../protocol/session';
import { focusOf } from './focus';
import { decodeFailedCall, type FailedCall } from './messages';

/** What cuda-gdb says of a stop, or of a dump that it has opened. */
export interface Halt {
  cause: 'breakpoint' | 'kernel-launch' | 'api-error' | 'signal' | 'fork' | 'step';
  thread?: Focus;
  /** The host thread that cuda-gdb has, also behind a GPU thread. */
  hostThread?: number;
  /** The innermost one. */
  frame?: Frame;
  /** cuda-gdb's number for it. */
  breakpoint?: string;
  /** The breakpoint is one that its hit removes. */
  temporary?: boolean;
  signal?: { name: string; meaning: string };
  exception?: DeviceException;
  failedCall?: FailedCall;
  /** The driver's words about the exception. */
  message?: string;
}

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

export function decodeHalt(fields: MiTuple): Halt {
  const name = text(fields, 'signal-name');
  const frame = tuple(fields, 'frame');
  return {
    cause: causeOf(fields),
    thread: focusOf(fields, 'thread-id'),
    hostThread: integer(fields, 'thread-id'),
    frame: frame && decodeFrame(frame),
    breakpoint: text(fields, 'bkptno'),
    temporary: text(fields, 'disp') === 'del',
    signal: name ? { name, meaning: text(fields, 'signal-meaning') ?? '' } : undefined,
    exception: decodeException(fields),
    failedCall: decodeFailedCall(text(fields, 'signal-meaning') ?? ''),
    message: text(fields, 'message'),
  };
}

function causeOf(fields: MiTuple): Halt['cause'] {
  const reason = text(fields, 'reason');
  const signal = text(fields, 'signal-name');
  if (signal) return signal === 'CUDA API ERROR' ? 'api-error' : 'signal';
  if (reason === 'breakpoint-hit') return text(fields, 'bkptno') ? 'breakpoint' : 'kernel-launch';
  if (reason?.includes('watchpoint')) return 'breakpoint';
  if (reason === 'fork' || reason === 'vfork') return 'fork';
  return reason === undefined && fields.CudaFocus ? 'kernel-launch' : 'step';
}

export function describeHalt(halt: Halt, expected?: Expected): Omit<StopInfo, 'id' | 'halt' | 'thread'> {
  const { breakpoint, exception } = halt;
  const reason = classify(halt, expected);
  const signal = ['exception', 'signal', 'api-error'].includes(reason) ? halt.signal : undefined;
  const detail = exception?.name ?? (reason === 'signal' ? `${signal?.name}, ${signal?.meaning}` : undefined);
  return {
    reason,
    description: detail ? `${DESCRIPTIONS[reason]}: ${detail}` : DESCRIPTIONS[reason],
    ...(breakpoint && { breakpoint }),
    ...(signal && { signal }),
    ...(exception && { exception }),
  };
}

function classify({ cause, exception, signal, temporary }: Halt, expected: Expected): StopReason {
  if (expected === 'dump') return 'dump';
  if (exception) return 'exception';
  if (cause === 'api-error') return cause;
  if (expected === 'attach') return 'attach';
  if (signal) return signal.name === '0' || (isInterrupt(signal.name) && expected === 'pause') ? 'pause' : 'signal';
  if (cause === 'breakpoint' && temporary && expected === 'entry') return 'entry';
  return cause === 'fork' ? 'breakpoint' : cause;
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
