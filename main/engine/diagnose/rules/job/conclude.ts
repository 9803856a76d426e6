// Decides what a job's findings are: a failure if there is one, else a hang, else whatever ended it.
import type { JobFinding } from '../../../../../protocol/job';
import { activityOf } from './activity';
import { describeEnding, endingFinding, endingOf, failuresOf, survivedCallsOf } from './endings';
import { causesAmong, failureFindings } from './failures';
import { foldFindings } from './fold';
import { compareHang, type HangComparison, participantsOf } from './hang';
import type { Job, Member } from './members';
import { groupBy } from './names';

export interface Conclusion {
  findings: JobFinding[];
  /** The processes that did not merely follow. */
  causes: Member[];
  states: HangComparison['states'];
}

interface JobFacts extends Job {
  participants: Member[];
  missingRanks: number[];
  timedOut: boolean;
  /** A finding must say which process it is about. */
  named: boolean;
}

const hangsOf = ({ findings }: Member) => findings.filter(({ kind, note }) => kind === 'hang' && !note);
const faultsOf = (member: Member) => failuresOf(member).filter(({ kernel }) => kernel);
const lostAmong = (members: Member[]) => members.filter((member) => endingOf(member) === 'lost-peer');
const asStuck = (members: Member[]): Conclusion['states'] =>
  new Map(members.map((member) => [member, { state: 'stuck', summary: activityOf(member).predicate }]));

function ofFailure({ members, participants, timedOut, named }: JobFacts): Conclusion | undefined {
  const causes = causesAmong(members);
  if (causes.length === 0) return undefined;
  // A launcher ends the others wherever they are. A kernel that outlasts the timeout is another matter.
  const isExplained = !timedOut && causes.some((member) => endingOf(member) === 'failure');
  const stuck = participants.filter((member) => !isExplained && activityOf(member).kind === 'kernel');
  const hangs = foldFindings([...new Set([...causes, ...stuck])], hangsOf, named);
  return { findings: [...failureFindings(causes, members, named), ...hangs], causes, states: asStuck(stuck) };
}

function ofHang({ members, participants, missingRanks, timedOut, named }: JobFacts): Conclusion | undefined {
  if (participants.length + missingRanks.length < 2) return undefined;
  const activities = participants.map(activityOf);
  const has = (kind: string) => activities.some((activity) => activity.kind === kind);
  // Where all are in one kernel, or all have faulted in a collective, that kernel's own finding says more.
  const isAlike = new Set(activities.map(({ predicate }) => predicate)).size === 1;
  if (isAlike && (has('kernel') || has('working') || participants.every((one) => faultsOf(one).length > 0)))
    return undefined;
  const isAlarm =
    participants.some((member) => hangsOf(member).length > 0 || (timedOut && member.stopped)) ||
    lostAmong(participants).length > 0 ||
    (has('waiting') && (has('gone') || missingRanks.length > 0));
  if (!isAlarm && !has('waiting')) return undefined;
  const { finding, states } = compareHang(participants, missingRanks);
  // Any job that is interrupted has ranks that wait.
  if (!isAlarm) return { findings: [{ ...finding, note: true }], causes: [], states: new Map() };
  return { findings: [...foldFindings(lostAmong(members), faultsOf, named), finding], causes: [], states };
}

/** Ranks, or else the command, that a signal ended. A program may end its own workers so, and succeed. */
function endedAmong({ members, recordings }: Job): Member[] {
  if (recordings.some(({ run }) => run.stopped) || members.some((one) => survivedCallsOf(one).length > 0)) return [];
  const ended = members.filter((one) => endingOf(one) === 'terminated' && one.recording.run.exit?.exitCode !== 0);
  const ranks = ended.filter(({ isRank }) => isRank);
  const fromOutside = ranks.filter(({ signalledBy }) => signalledBy === undefined);
  const commands = ended.filter(({ role, exit }) => role === 'command' && exit?.signal);
  return [fromOutside, ranks].find((some) => some.length > 0) ?? commands;
}

function ofEach(facts: JobFacts): Conclusion {
  const { members, participants, named } = facts;
  const lost = lostAmong(members).filter((member) => member.isRank || failuresOf(member).length > 0);
  const causes = lost.length > 0 ? lost : endedAmong(facts);
  const endings =
    lost.length > 0 ? failureFindings(lost, members, named) : groupBy(causes, describeEnding).map(endingFinding);
  const isHung = (member: Member) => hangsOf(member).length > 0;
  const stuck = (participants.some(isHung) ? participants : members).filter(isHung);
  return { findings: [...endings, ...foldFindings(stuck, hangsOf, named)], causes, states: asStuck(stuck) };
}

export function conclude(job: Job, missingRanks: number[], named: boolean): Conclusion {
  const timedOut = job.recordings.some(({ run }) => run.stopped === 'timeout');
  const facts = { ...job, participants: participantsOf(job.members), missingRanks, timedOut, named };
  const survivors = job.members.filter((member) => survivedCallsOf(member).length > 0);
  const calls = foldFindings(
    survivors.toSorted((a, b) => (a.failedAt ?? 0) - (b.failedAt ?? 0)),
    survivedCallsOf,
    named,
  );
  const failure = ofFailure(facts);
  if (failure) return { ...failure, findings: [...failure.findings, ...calls] };
  const { findings, causes, states } = ofHang(facts) ?? ofEach(facts);
  for (const member of survivors)
    if (!states.has(member)) states.set(member, { state: 'failed', summary: 'had a call fail' });
  return { findings: [...calls, ...findings], causes, states };
}
