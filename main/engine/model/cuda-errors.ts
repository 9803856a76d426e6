import type { FindingKind } from '../../../protocol/findings';

/**
 * Errors that stay with the process: every later call returns the same. The runtime and the driver share the numbers.
 * Each has its kind of finding, and what the kernel did. A test holds them against cuda.h.
 */
export const STICKY_ERRORS: Record<number, [FindingKind, string]> = {
  214: ['other', 'met an uncorrectable ECC error'],
  220: ['other', 'met an uncorrectable NVLink error'],
  226: ['other', 'made a bad access to a peer GPU, or met a hardware error'],
  700: ['illegal-address', 'used an illegal address'],
  702: ['hang', 'ran past the display watchdog’s time limit'],
  710: ['assert', 'failed an assertion'],
  714: ['stack-overflow', 'overflowed or corrupted its stack'],
  715: ['other', 'met an illegal instruction'],
  716: ['misaligned-address', 'used a misaligned address'],
  717: ['illegal-address', 'used an address in the wrong memory space'],
  718: ['other', 'jumped to an invalid address'],
  719: ['other', 'trapped or faulted'],
  721: ['other', 'ended without freeing its tensor memory'],
  810: ['other', 'was ended by the MPS server'],
  911: ['other', 'waited for an external device that failed'],
};

export const isSticky = (code: number) => code in STICKY_ERRORS;
