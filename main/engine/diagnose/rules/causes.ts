/** A table of causes is in the order of precedence, and each gives nothing unless the evidence shows it. */
export function firstCause<Evidence, Cause>(
  causes: ((evidence: Evidence) => Cause | undefined)[],
  evidence: Evidence,
): Cause | undefined {
  for (const rule of causes) {
    const cause = rule(evidence);
    if (cause) return cause;
  }
}
