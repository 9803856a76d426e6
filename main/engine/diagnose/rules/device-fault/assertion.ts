import type { FaultCause } from './cause';

export const failedAssertion: FaultCause = ({ assertion }) =>
  assertion ? { deed: `failed the assertion \`${assertion}\`` } : undefined;
