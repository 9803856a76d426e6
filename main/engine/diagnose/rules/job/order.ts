// The order of failures that were timed by different machines' clocks.
import { survivedCallsOf } from './endings';
import type { Member } from './members';

/** Synchronised clocks agree far better than this. */
const CLOCK_MARGIN_MS = 1000;

export const timeOf = (member: Member) =>
  (survivedCallsOf(member).length > 0 ? undefined : member.failedAt) ?? member.endedAt;

export const byTime = (a: Member, b: Member) => (timeOf(a) ?? Number.MAX_VALUE) - (timeOf(b) ?? Number.MAX_VALUE);

/**
 * A launcher starts its machines together, so a difference between their starts may be one between their clocks.
 * Across machines, one failure is the earlier only if it is so by the clock and by the time since the start as well.
 */
export function isSurelyBefore(a: Member, b: Member): boolean {
  const lead = (timeOf(b) ?? Number.NaN) - (timeOf(a) ?? Number.NaN);
  if (a.host === b.host) return lead > 0;
  const skew = b.recording.run.startedAt - a.recording.run.startedAt;
  return Math.min(lead, lead - skew) > CLOCK_MARGIN_MS;
}

/** Those that no other is sure to have come before, the earliest first. */
export function possiblyFirst(members: Member[]): Member[] {
  const firstOnHost = new Map<string, Member>();
  const sorted = members.toSorted(byTime);
  for (const member of sorted) if (!firstOnHost.has(member.host)) firstOnHost.set(member.host, member);
  const sinceStart = (member: Member) => (timeOf(member) ?? Number.MAX_VALUE) - member.recording.run.startedAt;
  // Whatever any process precedes, one of these almost always does, and comparing all pairs would not scale.
  const rivals = [sorted[0], members.toSorted((a, b) => sinceStart(a) - sinceStart(b))[0]];
  return sorted.filter(
    (member) => ![...rivals, firstOnHost.get(member.host)].some((rival) => rival && isSurelyBefore(rival, member)),
  );
}
