import { topic } from './contract';
import type { Dim3, SourceLocation } from './coordinates';

export type FindingKind =
  | 'illegal-address'
  | 'misaligned-address'
  | 'shared-overrun'
  | 'stack-overflow'
  | 'assert'
  | 'trap'
  | 'hang'
  | 'host-crash'
  | 'failed-launch'
  | 'api-error'
  | 'breakpoint-not-hit'
  | 'race'
  | 'leak'
  | 'other';

export interface Finding {
  kind: FindingKind;
  /** One plain sentence. */
  summary: string;
  advice: string;
  /** What the finding rests on, a sentence each. */
  evidence: string[];
  kernel?: string;
  /** cuda-gdb's number for the kernel, while its threads can be focused. */
  kernelId?: number;
  /** The innermost source line at fault. */
  location?: SourceLocation;
  threads?: { block: Dim3; thread: Dim3 }[];
  /** About `threads`. */
  certainty?: 'certain' | 'suspected' | 'unknown';
  address?: string;
}

/** Of the current session, the root cause first. */
export const findings = topic<Finding[]>('findings.list', []);
