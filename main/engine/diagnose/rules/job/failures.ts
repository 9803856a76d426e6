// Which processes failed of themselves, and which only followed.
import type { JobFinding } from '../../../../../protocol/job';
import { sentences } from '../wording';
import { describeEnding, endingFinding, endingOf, failuresOf } from './endings';
import { foldFindings } from './fold';
import type { Member } from './members';
import { groupBy, nameProcesses } from './names';
import { byTime, isSurelyBefore, possiblyFirst, timeOf } from './order';

/** Python and the CUDA driver can take this long to shut down. */
const SLOW_EXIT_MS = 10_000;

/**
 * Whether its bad end is for the report to raise. The command's own exit code is not, nor that of a child whose program
 * went on to succeed: programs try things in child processes. Nobody means a kill from outside.
 */
function raisesAlarm(member: Member): boolean {
  const { isRank, role, exit, recording } = member;
  if (isRank || failuresOf(member).length > 0 || member.outOfMemory || exit?.signal) return true;
  return role === 'child' && recording.run.exit?.exitCode !== 0;
}

/** A script or a launcher fails because its child did, however the two were timed. */
function withoutParents(suspects: Member[], failed: Member[]): Member[] {
  const parents = new Set(failed.map(({ recording, parent }) => `${recording.folder} ${parent}`));
  const ranks = new Set(failed.filter((one) => !one.isRank && endingOf(one) === 'failure').map(({ rank }) => rank));
  return suspects.filter(
    ({ recording, pid, isRank, rank }) => !parents.has(`${recording.folder} ${pid}`) && !(isRank && ranks.has(rank)),
  );
}

/** The first first. */
export function causesAmong(members: Member[]): Member[] {
  const ofEnding = (ending: string) => members.filter((member) => endingOf(member) === ending && raisesAlarm(member));
  const failed = ofEnding('failure').sort(byTime);
  const unexplained = ofEnding('unexplained');
  const suspects = withoutParents(unexplained, [...failed, ...unexplained]);
  const [first] = failed;
  // A large process that is killed can take longer to end than its peers take to notice.
  const precedes = (member: Member) => !first || (!first.outOfMemory && isSurelyBefore(member, first));
  const earliest = possiblyFirst(suspects.filter(precedes));
  // Where the clocks cannot tell, many that end alike have followed the few that end otherwise.
  const [rarest = []] = groupBy(earliest, describeEnding).sort((a, b) => a.length - b.length);
  return [...rarest, ...failed];
}

/** Children that ended badly in a program that succeeded. */
export const toleratedAmong = (members: Member[]) =>
  members.filter(
    (member) =>
      member.role === 'child' && ['failure', 'unexplained'].includes(endingOf(member)) && !raisesAlarm(member),
  );

/** One finding for each different failure, in the order of `causes`. */
export function failureFindings(causes: Member[], members: Member[], named: boolean): JobFinding[] {
  const bare = causes.filter((member) => failuresOf(member).length === 0);
  const position = new Map(causes.map(({ host, pid }, at) => [`${host} ${pid}`, at]));
  const positionOf = ({ host, pid }: JobFinding) => position.get(`${host} ${pid}`) ?? 0;
  const [lead, ...later] = [
    ...foldFindings(causes, failuresOf, named),
    ...groupBy(bare, describeEnding).map(endingFinding),
  ].sort((a, b) => positionOf(a) - positionOf(b));
  const [first] = causes;
  if (!lead || !first) return [];
  const others = causes.slice(1).filter(({ rank }) => rank === undefined || rank !== first.rank);
  const rivals = others.filter((other) => !isSurelyBefore(first, other));
  const isClose = (other: Member) => Math.abs((timeOf(other) ?? 0) - (timeOf(first) ?? 0)) < SLOW_EXIT_MS;
  const blamed = new Set(causes);
  const unexplained = members.filter((other) => endingOf(other) === 'unexplained' && raisesAlarm(other));
  const slow = withoutParents(unexplained, [...causes, ...unexplained]).filter(
    (other) => !blamed.has(other) && isClose(other),
  );
  const doubt = sentences(
    endingOf(first) === 'unexplained' &&
      slow.length > 0 &&
      `Only the order of their exits puts it before ${nameProcesses(slow)}, and a process that fails can be slow to exit.`,
    rivals.length > 0 &&
      `The clocks cannot tell whether ${nameProcesses(rivals)} failed before ${nameProcesses([first])}.`,
  );
  return [doubt.length > 0 ? { ...lead, missing: [...(lead.missing ?? []), ...doubt] } : lead, ...later];
}
