import type { Finding, FindingKind } from '../../../protocol/findings';

/** A consequence comes after its likely cause: calls fail after a GPU fault, and a host aborts after a failed call. */
const RANK: Record<FindingKind, number> = {
  'illegal-address': 0,
  'misaligned-address': 0,
  'shared-overrun': 0,
  'stack-overflow': 0,
  assert: 0,
  trap: 0,
  other: 1,
  race: 1,
  'failed-launch': 2,
  'api-error': 2,
  'host-crash': 3,
  hang: 3,
  'breakpoint-not-hit': 4,
  leak: 5,
};

const rank = (finding: Finding) => RANK[finding.kind] + (finding.note ? 10 : 0);

/** One list from every owner's: the same failed call told once, the root cause first, notes last. */
export function arrangeFindings(owners: Finding[][]): Finding[] {
  const all: Finding[] = [];
  for (const findings of owners) {
    const unmatched = new Set(all.keys());
    for (const told of findings) {
      const finding = seenHandled(told, owners) ? { ...told, note: true as const } : told;
      const position = finding.api
        ? all.findIndex((other, at) => unmatched.has(at) && sameFailure(other, finding))
        : -1;
      const twin = all[position];
      unmatched.delete(position);
      if (twin) all[position] = merge(twin, finding);
      else all.push(finding);
    }
  }
  return all.sort((a, b) => rank(a) - rank(b));
}

const agree = <T>(a: T | undefined, b: T | undefined) => a === undefined || b === undefined || a === b;

/** The runtime and the driver name one call differently, but share their numbers for errors. */
const sameFailure = (a: Finding, b: Finding) =>
  a.api !== undefined && a.api.code === b.api?.code && a.kind === b.kind && agree(a.location?.line, b.location?.line);

/** An owner that could not see what the program did about a failure yields to one that saw it handled each time. */
function seenHandled(finding: Finding, owners: Finding[][]): boolean {
  if (!finding.api || finding.api.handled !== undefined) return false;
  return owners.some((findings) => {
    const twins = findings.filter((other) => sameFailure(other, finding));
    return twins.length > 0 && twins.every(({ api }) => api?.handled);
  });
}

/** The account that knows more leads, and the other fills its gaps. */
function merge(a: Finding, b: Finding): Finding {
  const knowledge = ({ note, location, kernel }: Finding) => (note ? 0 : 4) + (location ? 2 : 0) + (kernel ? 1 : 0);
  const [lead, other] = knowledge(b) >= knowledge(a) ? [b, a] : [a, b];
  return {
    ...other,
    ...lead,
    note: lead.note,
    location: lead.location ?? other.location,
    kernel: lead.kernel ?? other.kernel,
    missing: (lead.location || !other.location ? lead : other).missing,
    evidence: [...new Set([...lead.evidence, ...other.evidence])],
    actions: [...(lead.actions ?? []), ...(other.actions ?? [])],
  };
}
