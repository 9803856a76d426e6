import { z } from 'zod';
import { method, sessionMethod, sessionTopic, topic } from './contract';
import { dim3, sourceLocation } from './coordinates';
import type { Problem } from './errors';
import type { Finding } from './findings';
import type { ProgramExit } from './session';
import { target } from './target';

export const sanitizerTool = z.enum(['memcheck', 'racecheck', 'initcheck', 'synccheck']);
export type SanitizerTool = z.infer<typeof sanitizerTool>;

export interface SanitizerVerdict {
  findings: Finding[];
  /** Why there may be more, as a sentence. */
  incomplete?: string;
}

export interface SanitizerResult extends SanitizerVerdict {
  /** `output` is its end, if it was long. */
  program: ProgramExit & { output: string };
}

/** Runs a launch under compute-sanitizer, with no session and no debugger. Progress is the output so far. */
export const sanitize = method(
  'sanitizer.sanitize',
  z.object({ target, tool: sanitizerTool, timeoutSeconds: z.number().positive().optional() }),
).returns<SanitizerResult, string>();

export interface SanitizerRun {
  tool: SanitizerTool;
  status: 'running' | 'done' | 'cancelled' | 'failed';
  output: string;
  findings?: number;
  notes?: number;
  incomplete?: string;
  exit?: ProgramExit;
  problem?: Problem;
}

/** The latest run of the current session's launch. */
export const sanitizerRun = sessionTopic<SanitizerRun | undefined>('sanitizer.run', undefined);

/** Runs the session's launch once more under a tool, and posts what it finds among the session's findings. */
export const startSanitizer = sessionMethod('sanitizer.start', z.object({ tool: sanitizerTool })).returns();
export const cancelSanitizer = sessionMethod('sanitizer.cancel', z.void()).returns();

/** Restarts the session, keeping the sanitizer's findings, and runs until this thread, or any, is at this line. */
export const debugToLine = sessionMethod(
  'sanitizer.debugToLine',
  z.object({ location: sourceLocation, only: z.object({ block: dim3, thread: dim3 }).optional() }),
).returns();

/** A saved log that the window shows, with or without a session. */
export const sanitizerLog = topic<(SanitizerVerdict & { id: number; name: string }) | undefined>(
  'sanitizer.log',
  undefined,
);

/** Shows a saved log, in XML or text, from this machine. `name` is what the user calls it, if `path` is a copy. */
export const openSanitizerLog = method(
  'sanitizer.openLog',
  z.object({ path: z.string().min(1), name: z.string().optional() }),
).returns();
export const closeSanitizerLog = method('sanitizer.closeLog', z.void()).returns();

export interface SourceExcerpt {
  path: string;
  firstLine: number;
  lines: string[];
}

/** The source of a finding of the log that is shown, by its position, if this machine has such a file. */
export const sanitizerLogSource = method('sanitizer.logSource', z.object({ finding: z.int().nonnegative() })).returns<
  SourceExcerpt | undefined
>();
