import type { JobFinding } from '../../../../../protocol/job';
import type { StoredFinding } from '../../../../../protocol/run';
import type { Member } from './members';
import { groupBy, nameProcesses, ranksOf } from './names';

/** Addresses, threads and sizes differ from process to process; the kind, the kernel and the lines do not. */
const likenessOf = ({ kind, note, cause, kernel, location, launch, api, summary }: StoredFinding) =>
  JSON.stringify([
    [kind, note, cause, kernel, location, launch?.location, api?.code],
    kernel || location ? '' : summary.replace(/0x[\da-f]+|\d[\d,.]*/g, ''),
  ]);

export const attributed = (finding: StoredFinding, { rank, pid, host }: Member): JobFinding => ({
  ...finding,
  rank,
  pid,
  host,
});

/** Findings that several processes have are told once, with the values of the first of them. */
export function foldFindings(
  members: Member[],
  findingsOf: (member: Member) => StoredFinding[],
  named: boolean,
): JobFinding[] {
  const all = members.flatMap((member) => {
    const times = new Map<string, number>();
    return findingsOf(member).map((finding) => {
      const likeness = likenessOf(finding);
      times.set(likeness, (times.get(likeness) ?? 0) + 1);
      return { member, finding, key: `${times.get(likeness)} ${likeness}` };
    });
  });
  return groupBy(all, ({ key }) => key).map(([{ member, finding }, ...rest]) => {
    const others = rest.map((one) => one.member).filter(({ rank }) => rank === undefined || rank !== member.rank);
    const ranks = ranksOf([member, ...others]);
    const isChild = member.rank !== undefined && !member.isRank;
    return {
      ...attributed(finding, member),
      ...(named && { process: `${nameProcesses([member])}${isChild ? `, process ${member.pid}` : ''}` }),
      ...(others.length > 0 && { alike: nameProcesses(others) }),
      ...(ranks.length > 1 && { ranks }),
    };
  });
}
