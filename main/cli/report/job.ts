import type { SavedRun } from '../../../protocol/run';
import { judgeRun } from '../../engine';
import type { Report } from './investigate';

/** `isWhole` says that the run should hold every rank, as a saved one should. */
export function reportOfRun(run: SavedRun, { isWhole = false } = {}): Report {
  const { findings, processes, ...report } = judgeRun(run, isWhole);
  const [only, ...others] = run.recordings;
  return {
    ...report,
    findings: findings.filter(({ note }) => !note),
    notes: findings.filter(({ note }) => note),
    processes: processes.map(({ account, folder, ...process }) => process),
    ...(only && others.length === 0 && { program: { ...only.run.exit, output: only.run.output ?? '' } }),
    ...(run.unreadable.length > 0 && { unreadable: run.unreadable }),
  };
}
