type Variables = Record<string, string | undefined>;

/**
 * The variables for a process's rank, for their number, and for its rank on its machine. A launcher inside a Slurm job
 * is nearer than Slurm.
 */
const LAUNCHERS = [
  ['RANK', 'WORLD_SIZE', 'LOCAL_RANK'],
  ['OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE', 'OMPI_COMM_WORLD_LOCAL_RANK'],
  ['MV2_COMM_WORLD_RANK', 'MV2_COMM_WORLD_SIZE', 'MV2_COMM_WORLD_LOCAL_RANK'],
  ['PMI_RANK', 'PMI_SIZE', 'MPI_LOCALRANKID'],
  ['PMIX_RANK', 'SLURM_NTASKS', 'SLURM_LOCALID'],
  ['SLURM_PROCID', 'SLURM_NTASKS', 'SLURM_LOCALID'],
] as const;

export const LAUNCHER_VARIABLES = [...new Set([...LAUNCHERS.flat(), 'SLURM_STEP_ID'])];

export interface Rank {
  rank?: number;
  worldSize?: number;
  localRank?: number;
}

export function rankIn(env: Variables): Rank {
  const number = (name: string) => (/^\d{1,9}$/.test(env[name] ?? '') ? Number(env[name]) : undefined);
  // A batch script has SLURM_PROCID too, and is no task of srun's.
  const isSet = (name: string) => number(name) !== undefined && (name !== 'SLURM_PROCID' || env.SLURM_STEP_ID);
  const [rank, worldSize, localRank] = LAUNCHERS.find(([name]) => isSet(name))?.map(number) ?? [];
  return { rank, worldSize, localRank };
}

export function rankOf(env: Variables): string | undefined {
  const { rank, worldSize } = rankIn(env);
  return rank === undefined ? undefined : `rank ${rank}${worldSize ? ` of ${worldSize}` : ''}`;
}

/** The nearest launcher's name for the job. */
export function jobIn({ TORCHELASTIC_RUN_ID, PMIX_NAMESPACE, SLURM_JOB_ID, SLURM_STEP_ID }: Variables) {
  const step = SLURM_JOB_ID && SLURM_STEP_ID && `${SLURM_JOB_ID}.${SLURM_STEP_ID}`;
  return (TORCHELASTIC_RUN_ID !== 'none' && TORCHELASTIC_RUN_ID) || PMIX_NAMESPACE || step || undefined;
}
