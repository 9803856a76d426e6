import { type FaultCause, VERBS } from './cause';
import { NULL_BYTES } from './culprits';
import { CHECK_BOUNDS } from './exceptions';

export const illegalAddress: FaultCause = ({ access, address, culprit }) => {
  if (access?.space !== 'global' || culprit?.mapped) return undefined;
  const verb = VERBS[access.access];
  if (address !== undefined && address < NULL_BYTES) {
    const advice = 'Find where the pointer should have been set, and check that its allocation succeeded.';
    return { deed: `${verb} through a null pointer`, advice };
  }
  const onHost = culprit?.onHost;
  return {
    deed: `${verb} ${onHost && address !== undefined ? 'host memory that the GPU cannot reach' : 'outside every allocation'}`,
    advice: onHost ? 'Copy the data to memory from cudaMalloc, and pass that pointer to the kernel.' : CHECK_BOUNDS,
  };
};
