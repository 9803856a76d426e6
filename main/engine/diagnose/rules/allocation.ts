import { formatCount, plural } from '../../../../common/counts';
import type { KnownAllocation } from '../evidence/trace';
import { at } from './wording';

/** Beyond this, the nearest allocation says nothing about an address. */
const NEAR_BYTES = 1n << 24n;

/** Such as "4 bytes past the 4,096 bytes allocated at faults.cu:65". */
export function placeInAllocation(address: bigint, allocation: KnownAllocation | undefined): string | undefined {
  if (!allocation) return undefined;
  const { start, bytes, location, freed } = allocation;
  const whole = `the ${formatCount(bytes)} bytes allocated${at(location)}${freed ? ' and since freed' : ''}`;
  const past = address - start - BigInt(bytes);
  if (past > NEAR_BYTES || start - address > NEAR_BYTES) return undefined;
  if (address < start) return `${plural(Number(start - address), 'byte')} before ${whole}`;
  if (past >= 0n) return past === 0n ? `just past ${whole}` : `${plural(Number(past), 'byte')} past ${whole}`;
  return address === start ? `at the start of ${whole}` : `${plural(Number(address - start), 'byte')} into ${whole}`;
}

export function nearAllocation(address: bigint, allocation: KnownAllocation | undefined): string | undefined {
  const place = placeInAllocation(address, allocation);
  return place && `The address is ${place}.`;
}
