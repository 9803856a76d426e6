import { attached } from '../../attached';
import type { Session } from '../../control/session';
import type { Stop } from '../../control/stop';

export interface AllocationBounds {
  address: bigint;
  bytes: number;
}

/** The live allocation that holds an address, if it is known. */
export type AllocationSource = (
  address: bigint,
  stop: Stop,
) => AllocationBounds | undefined | Promise<AllocationBounds | undefined>;

/** A feature that logs allocations adds itself here. A pointer's length then defaults to the rest of its allocation. */
export const allocationSources = attached<Session, AllocationSource[]>(() => []);

export async function allocationAt(stop: Stop, address: bigint): Promise<AllocationBounds | undefined> {
  const answers = await Promise.all(allocationSources(stop.session).map((source) => source(address, stop)));
  return answers.find((bounds) => bounds !== undefined);
}
