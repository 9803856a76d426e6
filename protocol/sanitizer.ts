import { z } from 'zod';
import { method, topic } from './contract';
import { dim3, sourceLocation } from './coordinates';
import type { Problem } from './errors';
import type { Finding } from './findings';
import type { ProgramExit } from './session';
import { target } from './target';

export const sanitizerTool = z.enum(['memcheck', 'racecheck', 'initcheck', 'synccheck']);
export type SanitizerTool = z.infer<typeof sanitizerTool>;

export interface SanitizerResult {
  findings: Finding[];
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
  exit?: ProgramExit;
  problem?: Problem;
}

/** The latest run of the current session's launch. */
export const sanitizerRun = topic<SanitizerRun | undefined>('sanitizer.run', undefined);

/** Runs the session's launch once more under a tool, and posts what it finds among the session's findings. */
export const startSanitizer = method('sanitizer.start', z.object({ tool: sanitizerTool })).returns();
export const cancelSanitizer = method('sanitizer.cancel', z.void()).returns();

/** Restarts the session, keeping the sanitizer's findings, and runs until this thread, or any, is at this line. */
export const debugToLine = method(
  'sanitizer.debugToLine',
  z.object({ location: sourceLocation, only: z.object({ block: dim3, thread: dim3 }).optional() }),
).returns();
