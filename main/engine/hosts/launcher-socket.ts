import { fstatSync } from 'node:fs';

/**
 * MPICH's launcher and `srun --mpi=pmi2` hand each rank an open socket, named by PMI_FD, without which MPI_Init fails.
 * Gives the `stdio` entries, from the fourth on, that pass it to a child under the same number.
 */
export function launcherSocket(env: Record<string, string | undefined>): ('ignore' | number)[] {
  const descriptor = Number(env.PMI_FD);
  try {
    return descriptor > 2 && fstatSync(descriptor).isSocket()
      ? [...Array(descriptor - 3).fill('ignore'), descriptor]
      : [];
  } catch {
    return [];
  }
}
