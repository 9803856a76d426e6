import { type FaultCause, VERBS } from './cause';

export const misalignedAddress: FaultCause = ({ kind, access }) =>
  access && kind === 'misaligned-address'
    ? { deed: `${VERBS[access.access]} through an address that is not a multiple of ${access.bytes}` }
    : undefined;
