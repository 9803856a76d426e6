import { z } from 'zod';
import { index, sourceLocation } from './coordinates';

/** What a process last began on one of its NCCL communicators. The host cannot tell whether it has finished. */
export const collective = z.object({
  /** NCCL's function, such as `ncclAllReduce`. Until there is a collective, the one that made the communicator. */
  name: z.string(),
  /** The same in all ranks of the communicator. Absent if it is not known how that was made. */
  group: z.string().optional(),
  /** How many collectives have been begun on the communicator. Sends and receives do not count. */
  sequence: index,
  /** Elements, and their type. */
  count: index.optional(),
  dtype: z.string().optional(),
  root: index.optional(),
  /** Of a send or a receive. */
  peer: index.optional(),
  groupRank: index.optional(),
  groupSize: index.optional(),
  location: sourceLocation.optional(),
});
export type Collective = z.infer<typeof collective>;
