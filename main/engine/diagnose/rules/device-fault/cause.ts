import type { FindingKind } from '../../../../../protocol/findings';
import type { FaultEvidence, LaneEvidence } from './evidence';
import type { ExceptionMeaning } from './exceptions';

/** `access` is there only if the exception blames it, and `address` only if the `culprit` is certain. */
type JudgedFault = FaultEvidence & { kind: FindingKind; culprit?: LaneEvidence; address?: bigint };

/** Gives what it can say better than the exception's name does. */
export type FaultCause = (fault: JudgedFault) => Partial<ExceptionMeaning> | undefined;

export const VERBS = { read: 'read', write: 'wrote', atomic: 'made an atomic access' };
