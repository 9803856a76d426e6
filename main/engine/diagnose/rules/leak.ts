import { group as groupBy, sum } from 'd3-array';
import { formatCount, plural } from '../../../../common/counts';
import type { SourceLocation } from '../../../../protocol/coordinates';
import type { Finding } from '../../../../protocol/findings';

export interface Leak {
  bytes: number;
  location?: SourceLocation;
  /** Such as " at a.cu:8". */
  site: string;
}

const bytesOf = (leaks: Leak[]) => sum(leaks, ({ bytes }) => bytes);

/** A note: the driver takes it all back, frameworks keep theirs on purpose, and after an error nothing can be freed. */
export function heldAtExit(leaks: Leak[], maxSites?: number): Finding[] {
  if (leaks.length === 0) return [];
  const sites = [...groupBy(leaks, ({ site }) => site)].sort(([, a], [, b]) => bytesOf(b) - bytesOf(a));
  const many = leaks.length > 1;
  const finding: Finding = {
    kind: 'leak',
    note: true,
    summary: `${plural(leaks.length, 'allocation')} of ${plural(bytesOf(leaks), 'byte')} in all ${many ? 'were' : 'was'} still held at exit.`,
    advice: 'The driver takes them back at exit. Free them if this code is to run many times in one process.',
    evidence: sites
      .slice(0, maxSites)
      .map(
        ([site, some]) =>
          `${plural(bytesOf(some), 'byte')}${some.length > 1 ? ` in ${formatCount(some.length)} allocations` : ''}${site}.`,
      ),
    location: sites[0]?.[1][0]?.location,
    ...(many && { count: leaks.length }),
  };
  return [finding];
}
