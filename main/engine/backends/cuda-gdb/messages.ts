// What cuda-gdb tells only in words, on its console or in its log.

import type { Dim3 } from '../../../../protocol/coordinates';
import { type Connection, ignoreRefusal } from './connection';

export interface FailedCall {
  call: string;
  code: number;
  name?: string;
  meaning?: string;
}

export type DebuggingOffCause = 'no-back-end' | 'incompatible' | 'display' | 'interface-failed';

export type CudaMessage =
  | { kind: 'launch'; number: number; kernel: string; grid: Dim3; block: Dim3; device: number }
  /** A line of the driver's log, which is usually the reason for the `driver-failure` that follows. */
  | { kind: 'driver-log'; text: string }
  /** Also of calls that the runtime makes for itself. */
  | ({ kind: 'driver-failure' } & FailedCall)
  /** Unless it is a `warning`, a stop follows that tells of the same call. */
  | ({ kind: 'failed-call'; text: string; warning: boolean } & FailedCall)
  | { kind: 'debugging-off'; cause: DebuggingOffCause; text: string }
  /** While a dump is opened, this means that it was saved at a trap or a breakpoint. */
  | { kind: 'sigtrap' };

/** Names hold parentheses and angle brackets, so the match is anchored at the end. */
const LAUNCH = /^\[Launch of CUDA Kernel (\d+) \((.*)<<<\(([\d,]+)\),\(([\d,]+)\)>>>\) on Device (\d+)/s;
const DRIVER_LOG = /^(?:warning: )?Cuda Driver \w+ detected: (.*)/is;
const RETURNING = /^Returning (\d+) \((\w+)\) from (\w+)/;
/** 13.x says "cudaLaunchKernel returned NAME(CUresult=1): MEANING", and 12.x "cudaLaunchKernel returned (0x1)". */
const FAILED_CALL =
  /^(warning: )?Cuda (?:\w+ )?API error detected: ((\w+) returned (\w+)? ?\((?:CUresult=)?(0x[\da-f]+|\d+)\)(?:: (.*))?)/i;

const DEBUGGING_OFF: [DebuggingOffCause, RegExp][] = [
  ['no-back-end', /Could not find CUDA Debugger back-end/],
  ['incompatible', /Incompatible CUDA driver version|CUDA driver is not compatible|CUDBG_ERROR_INCOMPATIBLE_API/],
  ['display', /DEVICES_WATCHDOGGED|X is running on all devices/],
  // Those left out are about one read that failed.
  [
    'interface-failed',
    /CUDBG_ERROR_(?!MISSING_DATA|ADDRESS_|MEMORY_MAPPING|INVALID_(MEMORY|ADDRESS|COORDINATES|LANE|WARP|SM|GRID|CALL))[A-Z]|\[CUDA Debugging is disabled\]|CUDA driver (initialization failed|failed initialization)|CUDA Debugger API failed/,
  ],
];

/** Also reads the signal's meaning at a stop for a failed call. */
export function decodeFailedCall(words: string) {
  const [, warning, text = '', call, name, code, meaning] = FAILED_CALL.exec(words.trim()) ?? [];
  if (!call) return undefined;
  return { kind: 'failed-call', call, code: Number(code), name, meaning, text, warning: Boolean(warning) } as const;
}

/** Also reads what the driver prints on the program's terminal. */
export function decodeDebuggingOff(words: string) {
  const [cause, pattern] = DEBUGGING_OFF.find(([, one]) => one.test(words)) ?? [];
  const text = pattern && words.split('\n').find((line) => pattern.test(line));
  return cause && text ? ({ kind: 'debugging-off', cause, text: text.trim() } as const) : undefined;
}

function dim3(text = ''): Dim3 {
  const [x = 1, y = 1, z = 1] = text.split(',').map(Number);
  return [x, y, z];
}

export function decodeMessage(words: string): CudaMessage | undefined {
  // A numbered line is the program's own source.
  if (/^\d+\t/.test(words)) return undefined;
  const [, number, kernel, grid, block, device] = LAUNCH.exec(words) ?? [];
  if (kernel)
    return {
      kind: 'launch',
      number: Number(number),
      kernel,
      grid: dim3(grid),
      block: dim3(block),
      device: Number(device),
    };
  const text = DRIVER_LOG.exec(words)?.[1]?.trim();
  const [, code, name, call] = RETURNING.exec(text ?? '') ?? [];
  if (call) return { kind: 'driver-failure', call, code: Number(code), name };
  if (words.includes('signal SIGTRAP')) return { kind: 'sigtrap' };
  return decodeFailedCall(words) ?? decodeDebuggingOff(words) ?? (text ? { kind: 'driver-log', text } : undefined);
}

/** Turns on `launch` messages, each of which is a round through the debugger. */
export const announceLaunches = (gdb: Connection) =>
  gdb.send('-gdb-set cuda kernel_events application').catch(ignoreRefusal);
