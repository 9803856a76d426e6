import type { Breakpoint } from '../../../../../protocol/breakpoints';
import type { DeviceCode } from '../../doctor/device-code';
import type { Gpu } from '../../doctor/machine';

/** What is known of a breakpoint before the run. */
export interface BuildEvidence {
  breakpoint: Breakpoint;
  /** Whether its line is in device code. Undefined if that cannot be told. */
  inDeviceCode?: boolean;
  /** Whether the program's host debug information has this file or function. */
  inProgram: boolean;
  code?: DeviceCode;
  gpus: Gpu[];
  /** The finding that GPU debugging is off, if there is one. */
  off?: { summary: string; advice: string };
}

export interface RunEvidence extends BuildEvidence {
  /** Why the breakpoint was refused, such as a condition that is not valid. */
  refusal?: string;
  /** The kernel whose own line it is on, not that of a function that kernels call. */
  kernel?: string;
  sourceChanged: boolean;
  /** Undefined if launches were not followed. `kernel` is not known of every failed one. */
  launches?: { kernel?: string; failure?: string }[];
}

export interface Cause {
  name:
    | 'debugging-off'
    | 'no-code-for-gpu'
    | 'no-debug-info'
    | 'refused'
    | 'source-differs'
    | 'launch-failed'
    | 'never-ran'
    | 'not-reached';
  /** Ends the sentence "The breakpoint was not hit: …". */
  because: string;
  advice: string;
  evidence: string[];
}
