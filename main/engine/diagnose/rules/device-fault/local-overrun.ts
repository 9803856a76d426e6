import { type FaultCause, VERBS } from './cause';

/** The GPU has one exception for shared and local memory. */
export const localOverrun: FaultCause = ({ kind, access }) => {
  if (access?.space !== 'local') return undefined;
  const deed = `${VERBS[access.access]} outside the thread's local memory`;
  if (kind !== 'shared-overrun') return { deed };
  return { deed, kind: 'illegal-address', advice: "Check the indices into this function's arrays." };
};
