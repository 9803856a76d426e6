// Compares the processes of a job that hung, to find the one that the others wait for.
import type { JobFinding, ProcessState } from '../../../../../protocol/job';
import { capitalised, sentences } from '../wording';
import { type Activity, activityOf } from './activity';
import { compareCollectives } from './collectives';
import { describeException, failuresOf, hangOf } from './endings';
import { attributed } from './fold';
import type { Member } from './members';
import { countOf, groupBy, type Named, nameProcesses, ranksOf, saidOf } from './names';

interface Group extends Activity {
  names: Named[];
  members: Member[];
}

const MAX_CLAUSES = 3;
const MAX_GROUPS = 12;

const ADVICE: Record<Activity['kind'], string> = {
  kernel: 'Check what should end the loop in that kernel.',
  working: 'Give the job more time. If it never ends, check the condition that should end that kernel.',
  host: 'Look at what keeps it at that line: a lock, a file, a data loader, or a branch that only it took.',
  gone: 'Every rank must make the same collective calls: look for an early exit, uneven data, or a machine that went down.',
  unseen: 'Run the job with a --timeout that is shorter than its own, to see where every rank is.',
  waiting: 'Every rank must make the same collective calls, in the same order and with the same sizes.',
};

const NOBODY_WAITS = 'Give the job more time. If it never ends, look at what keeps each at its line.';

/** One process for each rank: the one that uses the GPU, and not a script around it or a worker beside it. */
export function participantsOf(members: Member[]): Member[] {
  const ranked = members.filter(({ rank }) => rank !== undefined);
  const weight = ({ logs, standing, collectives, isRank }: Member) =>
    (standing?.kernel ? 16 : 0) +
    (standing ? 8 : 0) +
    (collectives?.length ? 4 : 0) +
    (logs.length > 0 ? 2 : 0) +
    Number(isRank);
  if (ranked.length > 0)
    return groupBy(ranked, ({ rank }) => rank).map((all) => all.reduce((a, b) => (weight(b) > weight(a) ? b : a)));
  const running = members.filter(({ stopped, logs }) => stopped && logs.length > 0);
  return running.length > 0 ? running : members.filter(({ role }) => role === 'command');
}

function oddGroups(groups: Group[], outOfStep: Set<Member>): Group[] {
  const ofKind = (...kinds: Activity['kind'][]) => groups.filter(({ kind }) => kinds.includes(kind));
  if (ofKind('kernel').length > 0) return ofKind('kernel');
  if (ofKind('waiting').length === 0) return [];
  const lagging = groups.filter(({ members }) => members.some((member) => outOfStep.has(member)));
  for (const suspects of [lagging, ofKind('working'), ofKind('host', 'gone'), ofKind('unseen')])
    if (suspects.length > 0) return suspects;
  const total = groups.reduce((sum, { names }) => sum + names.length, 0);
  const majority = groups.find(({ names }) => names.length * 2 > total);
  return majority ? groups.filter((group) => group !== majority) : [];
}

export interface HangComparison {
  finding: JobFinding;
  states: Map<Member, { state: ProcessState; summary: string }>;
}

export function compareHang(participants: Member[], missingRanks: number[]): HangComparison {
  const { behind, mismatch, evidence } = compareCollectives(participants);
  const suspects = mismatch ? new Set(mismatch.minority) : behind;
  const activities = participants.map((member) => ({ member, ...activityOf(member) }));
  const groups = groupBy(activities, ({ predicate, member }) => `${suspects.has(member)} ${predicate}`).map(
    (group): Group => {
      const members = group.map(({ member }) => member);
      return { ...group[0], members, names: members };
    },
  );
  if (missingRanks.length > 0)
    groups.push({
      kind: 'gone',
      predicate: 'left no record',
      members: [],
      names: missingRanks.map((rank) => ({ rank })),
    });
  const isOver = ({ kind }: Group) => Number(kind === 'gone');
  groups.sort((a, b) => isOver(a) - isOver(b) || a.names.length - b.names.length);

  const odd = oddGroups(groups, suspects);
  const ordered = [...odd, ...groups.filter((group) => !odd.includes(group))];
  const [lead] = ordered;
  const isBehind = (group: Group) => !mismatch && group.members.some((member) => behind.has(member));
  // That others wait for it is known if it is the only one that does not wait, or is behind them.
  const isAwaited = odd.length === 1 && lead && (lead.kind !== 'waiting' || isBehind(lead));
  const pronoun = lead && countOf(lead.names) > 1 ? 'them' : 'it';
  const clause = (group: Group) => {
    const predicate =
      isAwaited && group !== lead ? group.predicate.replace(/^waits/, `waits for ${pronoun}`) : group.predicate;
    return saidOf(group.names, `${predicate}${isBehind(group) ? ', behind the others in NCCL' : ''}`);
  };
  const clauses = ordered.slice(0, MAX_CLAUSES).map(clause);
  const rest = ordered.slice(MAX_CLAUSES).flatMap(({ names }) => names);
  if (rest.length > 0) clauses.push(saidOf(rest, 'is elsewhere'));
  const isMismatch = mismatch && lead?.kind === 'waiting';

  const [member] = lead?.members ?? [];
  const own = member && (hangOf(member) ?? failuresOf(member)[0]);
  const ranks = ranksOf(lead?.names ?? []);
  const location = lead?.location;
  const samePlace = own?.location?.file === location?.file && own?.location?.line === location?.line;
  const isOfKernel = lead?.kind === 'kernel' || lead?.kind === 'working';
  const gaveUp = participants.find(({ exception }) => exception);
  const finding: JobFinding = {
    ...(member && own && attributed(own, member)),
    kind: 'hang',
    note: undefined,
    summary: isMismatch
      ? `The ranks' collectives do not match: ${mismatch.text}.`
      : `${capitalised(clauses.join('; '))}.`,
    advice:
      (isOfKernel && own?.advice) ||
      (odd.length === 0 && lead?.kind !== 'waiting' ? NOBODY_WAITS : ADVICE[lead?.kind ?? 'waiting']),
    evidence: sentences(
      ...(ordered.length > MAX_CLAUSES || isMismatch ? ordered : [])
        .slice(0, MAX_GROUPS)
        .map((group) => `${capitalised(clause(group))}.`),
      odd.length === 0 &&
        groups.length > 1 &&
        groups.some(({ kind }) => kind === 'waiting') &&
        'No majority shows which of them is in the wrong place.',
      ...evidence,
      gaveUp && `In ${nameProcesses([gaveUp])}: ${describeException(gaveUp)}`,
      member && own && (isOfKernel || own.kind !== 'hang') && `In ${nameProcesses([member])}, ${own.summary}`,
      ...(own?.evidence ?? []),
    ),
    missing: sentences(
      ...(own?.missing ?? []),
      lead?.kind !== 'kernel' &&
        lead?.kind !== 'gone' &&
        !gaveUp &&
        !mismatch &&
        'The host of each was seen only once, so the job may be slow rather than stuck.',
    ),
    location,
    ...(!samePlace && { excerpt: undefined, sourceWarning: undefined }),
    rank: member?.rank ?? ranks[0],
    pid: member?.pid,
    host: member?.host,
    ...(ranks.length > 1 && { ranks }),
  };

  const states: HangComparison['states'] = new Map();
  for (const group of groups) {
    if (group.kind === 'gone') continue;
    const state =
      odd.includes(group) && group.kind !== 'unseen' ? 'stuck' : group.kind === 'waiting' ? 'waiting' : undefined;
    for (const one of group.members)
      states.set(one, { state: state ?? (one.stopped ? 'running' : 'followed'), summary: group.predicate });
  }
  return { finding, states };
}
