import type { Account, Recording } from '../../../../../protocol/run';
import { groupBy } from './names';

/** A process of a job. */
export interface Member extends Account {
  recording: Recording;
  account: Account;
  /** It is what a launcher started as a rank, and not a child of that. */
  isRank: boolean;
}

function membersOf(recording: Recording): Member[] {
  // Under `srun warplens report -- torchrun …`, the command's number is that of its node.
  const launches = recording.accounts.some(({ role }) => role === 'rank');
  return recording.accounts.map((account) => {
    const isOuter = launches && account.role === 'command';
    const rank = isOuter || (account.role !== 'rank' && account.worldSize === 1) ? undefined : account.rank;
    return { ...account, rank, recording, account, isRank: rank !== undefined && account.role !== 'child' };
  });
}

export interface Job {
  recordings: Recording[];
  members: Member[];
}

/**
 * The jobs that were saved to one folder, the latest first. Where the launcher gave no name, a rank that comes a second
 * time begins another job, and a recording with no ranks is one by itself.
 */
export function jobsOf(recordings: Recording[]): Job[] {
  const oldestFirst = recordings.toSorted((a, b) => a.run.startedAt - b.run.startedAt);
  const jobs: Job[] = [];
  for (const named of groupBy(oldestFirst, ({ run }) => run.job)) {
    let job: Job | undefined;
    const seen = new Set<number>();
    for (const recording of named) {
      const members = membersOf(recording);
      const ranks = members.flatMap(({ isRank, rank }) => (isRank && rank !== undefined ? rank : []));
      if (members.length === 0 && recording.run.rank !== undefined) ranks.push(recording.run.rank);
      const isAlone = recording.run.job === undefined && (ranks.length === 0 || seen.size === 0);
      if (!job || isAlone || ranks.some((rank) => seen.has(rank))) {
        job = { recordings: [], members: [] };
        jobs.push(job);
        seen.clear();
      }
      job.recordings.push(recording);
      job.members.push(...members);
      for (const rank of ranks) seen.add(rank);
    }
  }
  for (const { members } of jobs)
    members.sort((a, b) => (a.rank ?? -1) - (b.rank ?? -1) || Number(b.isRank) - Number(a.isRank) || a.pid - b.pid);
  return jobs.sort((a, b) => startOf(b) - startOf(a));
}

export const startOf = ({ recordings: [first] }: Job) => first?.run.startedAt ?? 0;

/** More than any job has, and few enough to count. */
const MAX_WORLD_SIZE = 2 ** 20;

export function missingRanksOf({ members, recordings }: Job): number[] {
  const ranks = members.filter(({ isRank }) => isRank);
  const sizes = (ranks.length > 0 ? ranks : recordings.map(({ run }) => run)).map(({ worldSize = 0 }) => worldSize);
  const size = sizes.reduce((most, one) => Math.max(most, one), 0);
  if (size < 2 || size > MAX_WORLD_SIZE) return [];
  const seen = new Set(members.map(({ rank }) => rank));
  return Array.from({ length: size }, (_, rank) => rank).filter((rank) => !seen.has(rank));
}
