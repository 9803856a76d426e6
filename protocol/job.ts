// What a recorded run comes to, over all of its processes.
import type { Account, StoredFinding } from './run';

export type ProcessState =
  | 'failed'
  /** By a signal from outside the job. */
  | 'killed'
  /** The others waited for it when the job hung. */
  | 'stuck'
  | 'waiting'
  /** It went down because another process had. */
  | 'followed'
  | 'finished'
  /** Warplens ended it, and knows of nothing wrong with it. */
  | 'running'
  /** Nobody saw how it ended. */
  | 'unknown';

export interface JobFinding extends StoredFinding {
  rank?: number;
  pid?: number;
  host?: string;
  /** Such as "rank 1", if there are several processes and `summary` does not say which. */
  process?: string;
  /** Every rank that it holds for, if that is more than `rank`. */
  ranks?: number[];
  /** The other processes with a finding of the same kind in the same place, such as "ranks 0, 2-7". */
  alike?: string;
  /** If the folder holds several jobs. */
  job?: string;
}

export interface JobProcess {
  pid: number;
  rank?: number;
  host: string;
  exitCode?: number;
  signal?: string;
  parent?: number;
  role: Account['role'];
  program: string;
  state: ProcessState;
  /** What became of it, as a predicate: "was ended by SIGTERM". */
  summary: string;
  job?: string;
}

/** Processes that the same thing became of. */
export interface Outcome {
  state: ProcessState;
  /** Such as "Ranks 0, 2-1023 were ended by SIGTERM." */
  summary: string;
  ranks: number[];
  job?: string;
}

export interface JobReport<Process = JobProcess> {
  title: string;
  complete: boolean;
  incomplete?: string;
  /** What the run could not have found, a sentence each. */
  unchecked: string[];
  /** The first failure first, notes last. */
  findings: JobFinding[];
  processes: Process[];
  /** Empty for a single process. */
  outcomes: Outcome[];
  /** Ranks of the job that left no record. */
  missingRanks: number[];
}

/** With all that was recorded of it. The account's files are in `folder`. */
export interface RecordedProcess extends JobProcess {
  account: Account;
  folder: string;
}
