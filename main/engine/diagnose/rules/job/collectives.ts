// Compares the last NCCL collective that each rank began.
import { formatCount } from '../../../../../common/counts';
import { at } from '../wording';
import type { Member } from './members';
import { groupBy, saidOf } from './names';

const MAX_COMMUNICATORS = 6;
const MAX_CLAUSES = 6;

export interface CollectiveComparison {
  /** Behind in some communicator and ahead in none, so that no other rank holds them up. */
  behind: Set<Member>;
  /** Ranks began different operations under one number. */
  mismatch?: { text: string; minority: Member[] };
  evidence: string[];
}

export function compareCollectives(members: Member[]): CollectiveComparison {
  const begun = members.flatMap((member) => (member.collectives ?? []).map((last) => ({ member, ...last })));
  type Begun = (typeof begun)[number];
  const describe = ({ name, sequence, count, dtype, peer }: Begun) => {
    const size = count === undefined ? '' : ` of ${formatCount(count)} ${dtype ?? 'elements'}`;
    if (peer !== undefined) return `${name}${size}, after ${formatCount(sequence)} collectives`;
    return sequence === 0 ? `${name}, and no collective` : `collective ${formatCount(sequence)}, ${name}${size}`;
  };
  const clauses = (lasts: Begun[]) => {
    const groups = groupBy(lasts, describe).sort((a, b) => a[0].sequence - b[0].sequence || a.length - b.length);
    const said = groups.slice(0, MAX_CLAUSES).map((group) => {
      const { location } = group[0];
      const isShared = group.every((one) => at(one.location) === at(location));
      return saidOf(
        group.map(({ member }) => member),
        `last began ${describe(group[0])}${isShared ? at(location) : ''}`,
      );
    });
    return [...said, ...(groups.length > MAX_CLAUSES ? ['and others differ too'] : [])].join('; ');
  };

  const [behind, ahead] = [new Set<Member>(), new Set<Member>()];
  const [differing, agreeing]: [Begun[][], Begun[][]] = [[], []];
  let mismatch: CollectiveComparison['mismatch'];
  for (const lasts of groupBy(begun, ({ group }) => group)) {
    // With no name for their communicators, the ranks' numbers cannot be compared.
    const comparable = lasts[0].group === undefined ? [] : lasts;
    const least = comparable.reduce((found, { sequence }) => Math.min(found, sequence), Number.POSITIVE_INFINITY);
    const isUneven = comparable.some(({ sequence }) => sequence > least);
    if (isUneven) for (const { member, sequence } of comparable) (sequence === least ? behind : ahead).add(member);
    const level = comparable.filter(({ sequence, peer }) => sequence === least && sequence > 0 && peer === undefined);
    const variants = groupBy(level, describe);
    const clashes = variants.length > 1;
    const majority = variants.find((variant) => variant.length * 2 > level.length);
    const minority = variants.flatMap((variant) => (majority && variant !== majority ? variant : []));
    if (clashes) mismatch ??= { text: clauses(level), minority: minority.map(({ member }) => member) };
    (isUneven || clashes ? differing : agreeing).push(lasts);
  }
  return {
    behind: new Set([...behind].filter((member) => !ahead.has(member))),
    mismatch,
    evidence: [...differing, ...agreeing]
      .slice(0, MAX_COMMUNICATORS)
      .map((lasts) => `In NCCL${lasts[0]?.group ? ` communicator ${lasts[0].group}` : ''}, ${clauses(lasts)}.`),
  };
}
