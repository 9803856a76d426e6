import { z } from 'zod';
import { method, sessionTopic, topic } from './contract';
import type { SourceLocation } from './coordinates';
import type { Problem } from './errors';
import { type Connection, connection, target } from './target';

/** Which of a launcher's processes this window belongs to, such as "rank 1 of 4". */
export const launcherRank = topic<string | undefined>('launching.rank', undefined);

export interface ChildProcess {
  /** For a launch's `followChild`. */
  number: number;
  pid: number;
  /** Unknown if it ended at once. */
  command?: string;
}

/** The children that the launched program has started, and that nobody debugs. */
export const childProcesses = sessionTopic<ChildProcess[]>('launching.children', []);

export interface BuildLine {
  text: string;
  tone?: 'error' | 'warning';
  location?: SourceLocation;
}

export interface BuildState {
  command: string;
  status: 'running' | 'passed' | 'failed';
  lines: BuildLine[];
  /** Lines that were dropped from the middle of a long output. */
  omitted: number;
}

export const buildState = sessionTopic<BuildState | undefined>('launching.build', undefined);

/** One entry of a launch.json. */
export interface Configuration {
  name: string;
  /** What it debugs, or why it cannot be used. */
  summary?: string;
  problem?: Problem;
  /** It attaches to a process that the user must choose. */
  picksProcess?: boolean;
  connection?: Connection;
  ignoredKeys: string[];
  /** What it would run besides the program, which needs the folder to be trusted. */
  runs: string[];
}

export interface ConfigurationFile {
  path: string;
  /** The workspace: the folder that holds `.vscode`. */
  folder: string;
  trusted: boolean;
  configurations: Configuration[];
}

/** With `folder`, the file is on the connection's machine. Without, it is here, in or above the starting folder. */
const where = z.object({ connection: connection.optional(), folder: z.string().min(1).max(4096).optional() });
export type ConfigurationPlace = z.infer<typeof where>;

export const listConfigurations = method('launching.configurations', where).returns<ConfigurationFile | undefined>();

/** `consent` repeats the `runs` that the user has seen and accepted; the folder is trusted from then on. */
export const startConfiguration = method(
  'launching.startConfiguration',
  where.extend({
    name: z.string(),
    consent: z.array(z.string()).optional(),
    pid: z.number().int().positive().optional(),
  }),
).returns();

/** Starts an earlier target. One that came from a launch.json is read from there again. */
export const startAgain = method(
  'launching.startAgain',
  z.object({ target, run: z.boolean().default(true) }),
).returns();
