import { formatCount, plural } from '../../../../common/counts';
import { tensorName } from '../../../../common/tensor-text';
import { type KnownAllocation, NEAR_BYTES } from '../evidence/trace';
import { at } from './wording';

/** Such as "4 bytes past the 4,096 bytes allocated at faults.cu:65". */
export function placeInAllocation(address: bigint, allocation: KnownAllocation | undefined): string | undefined {
  if (!allocation) return undefined;
  const { start, bytes, location, freed, tensor } = allocation;
  const made = tensor ? `${tensorName(tensor)}${location ? ' made' : ''}` : `${formatCount(bytes)} bytes allocated`;
  const whole = `the ${made}${at(location)}${freed ? ' and since freed' : ''}`;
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
