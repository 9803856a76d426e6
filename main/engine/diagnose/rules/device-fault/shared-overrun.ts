import { formatCount, plural } from '../../../../../common/counts';
import { hex } from '../../../model/address';
import { type FaultCause, VERBS } from './cause';
import type { AccessEvidence } from './evidence';

export const sharedOverrun: FaultCause = ({ access }) => {
  if (access?.space !== 'shared') return undefined;
  const own = access.shared?.own;
  const size = own ? `${plural(own.end - own.start, 'byte')} of ` : '';
  return { deed: `${VERBS[access.access]} outside the block's ${size}shared memory` };
};

export function sharedParts(layout: AccessEvidence['shared']): string | undefined {
  if (!layout?.own) return undefined;
  const { start, end, dynamicBytes } = layout.own;
  const from =
    start > 0 && end > start ? ` They begin at offset ${hex(BigInt(start))}, after the driver's reserve.` : '';
  return `The kernel declares ${plural(end - start - dynamicBytes, 'byte')} of shared memory, and its launch asked for ${formatCount(dynamicBytes)} more.${from}`;
}
