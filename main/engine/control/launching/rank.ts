/** The variables for a process's rank and for their number. A launcher inside a Slurm job is nearer than Slurm. */
const LAUNCHERS = [
  ['RANK', 'WORLD_SIZE'],
  ['OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE'],
  ['MV2_COMM_WORLD_RANK', 'MV2_COMM_WORLD_SIZE'],
  ['PMI_RANK', 'PMI_SIZE'],
  ['PMIX_RANK', 'SLURM_NTASKS'],
  ['SLURM_PROCID', 'SLURM_NTASKS'],
] as const;

export function rankOf(env: Record<string, string>): string | undefined {
  const number = (name: string) => /^\d+$/.exec(env[name] ?? '')?.[0];
  const [rank, size] = LAUNCHERS.find(([name]) => number(name))?.map(number) ?? [];
  return rank && `rank ${rank}${size ? ` of ${size}` : ''}`;
}
