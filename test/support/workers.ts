import { availableParallelism } from 'node:os';

/** One more than there are cores, since a test spends a third of its time waiting. A window takes 500 MB. */
export const WORKERS = Math.min(availableParallelism() + 1, 8);
