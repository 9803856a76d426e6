import { MANAGED_MEMORY_FAULT } from '../../backends/cuda-gdb/halt';
import type { Session } from '../../control/session';
import type { Stop } from '../../control/stop';
import { TRAP } from '../rules/device-fault/exceptions';

const CRASHES = ['SIGSEGV', 'SIGBUS', 'SIGABRT', 'SIGFPE', 'SIGILL', MANAGED_MEMORY_FAULT];

/** The exception that a stop announces by itself. A dump announces neither an assertion nor a trap. */
export function announcedException({ info }: Stop): string | undefined {
  return info.exception?.name ?? (info.thread.kind === 'gpu' && info.signal?.name === 'SIGTRAP' ? TRAP : undefined);
}

/** The signal of a host thread's crash, if that is what this stop is. */
export function crashSignal({ info: { thread, signal } }: Stop, { control }: Session) {
  const crashes = signal?.name === 'SIGTRAP' ? control.heldSignal?.fatal : CRASHES.includes(signal?.name ?? '');
  return thread.kind === 'host' && crashes ? signal : undefined;
}
