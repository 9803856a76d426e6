import type { AddressSpace } from '../../../protocol/coordinates';

export interface SpaceAddress {
  space: AddressSpace;
  address: bigint;
}

/** A generic address reaches shared or local memory through a window that is aligned to this size. */
export const WINDOW_BYTES = 1n << 24n;

export const hex = (address: bigint | number) => `0x${address.toString(16)}`;
