import { firstCause } from '../causes';
import { noHostDebugInfo, obstacleBeforeRun } from './build';
import type { Cause, RunEvidence } from './evidence';
import { failedLaunch } from './failed-launch';
import { neverLaunched, neverLoaded } from './never-ran';
import { notReached } from './not-reached';
import { notInProgram, sourceChanged } from './source-differs';

const refused = ({ refusal }: RunEvidence): Cause | undefined =>
  refusal ? { name: 'refused', because: 'it cannot stop there', advice: refusal, evidence: [] } : undefined;

const CAUSES = [
  obstacleBeforeRun,
  sourceChanged,
  refused,
  failedLaunch,
  noHostDebugInfo,
  neverLaunched,
  notReached,
  neverLoaded,
];

/** Why a breakpoint had no hit in a run that has ended. */
export const causeAfterRun = (evidence: RunEvidence): Cause => firstCause(CAUSES, evidence) ?? notInProgram(evidence);
