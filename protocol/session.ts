import { z } from 'zod';
import { method, sessionMethod, sessionTopic } from './contract';
import { atStop, type Focus, index, type Scope, type SourceLocation, sourceLocation, threadRef } from './coordinates';
import type { Problem } from './errors';
import { type Abilities, type Target, target } from './target';

export interface Frame {
  level: number;
  address: string;
  function?: string;
  file?: string;
  line?: number;
  library?: string;
}

export type StopReason =
  | 'entry'
  | 'breakpoint'
  | 'step'
  | 'pause'
  | 'kernel-launch'
  | 'api-error'
  | 'exception'
  | 'signal'
  | 'attach'
  | 'dump';

/** A device exception. `pc` and `location` are the faulting instruction, not where the warp came to rest. */
export interface DeviceException {
  name: string;
  pc?: string;
  /** `file` may be a bare name. */
  location?: SourceLocation;
}

export interface StopInfo {
  /** Names this stop's data in queries. A write or a console command gives the same halt a new id. */
  id: number;
  /** Counts the times that the program has stopped; "since the previous stop" compares halts. */
  halt: number;
  reason: StopReason;
  /** For the status bar, such as "Stopped at a breakpoint". */
  description: string;
  /** The thread that the program stopped in. */
  thread: Focus;
  /** cuda-gdb's number for the breakpoint. */
  breakpoint?: string;
  signal?: { name: string; meaning: string };
  exception?: DeviceException;
}

/** What the user is looking at, as the debugger confirmed it. */
export interface Selection {
  thread: Focus;
  frame: Frame;
}

export interface ProgramExit {
  exitCode?: number;
  signal?: string;
}

/** `ready` is loaded but not yet run. After `exited` cuda-gdb is still there; after `failed` and `closed` it is not. */
export type SessionStatus = 'starting' | 'ready' | 'running' | 'stopped' | 'exited' | 'failed' | 'closed';

export interface SessionState {
  id: number;
  target: Target;
  status: SessionStatus;
  abilities: Abilities;
  /** What start-up is doing now. */
  activity?: string;
  /** Breakpoints, watches and remembered shapes are kept under this name. */
  workspace?: string;
  debugger?: { path: string; version: string };
  pid?: number;
  stop?: StopInfo;
  selection?: Selection;
  exit?: ProgramExit;
  problem?: Problem;
  /** Set while cuda-gdb has left a command unanswered for a long time. */
  unresponsive?: boolean;
}

/** The parameters of a query about the selected thread and frame; undefined unless the program is stopped. */
export function selectedScope(session: SessionState | undefined): { stop: number; scope: Scope } | undefined {
  if (!session?.stop || !session.selection) return undefined;
  return { stop: session.stop.id, scope: { thread: session.selection.thread, frame: session.selection.frame.level } };
}

export const sessionState = sessionTopic<SessionState | undefined>('session.state', undefined);

/** Gives its id. Ends the session that the call names, if any. With `run: false` a launch stays `ready`, so that breakpoints can be set first. */
export const startSession = method(
  'session.start',
  z.object({ target, run: z.boolean().default(true) }),
).returns<number>();
export const restartSession = sessionMethod('session.restart', z.void()).returns();
/** Kills a launched program, or detaches from an attached one. Its sources and output stay on view. */
export const endSession = sessionMethod('session.end', z.void()).returns();
/** Ends the session and goes back to the start page. */
export const leaveSession = method('session.leave', z.void()).returns();

export const resumeAction = z.enum(['continue', 'over', 'into', 'out', 'over-instruction', 'into-instruction']);
export type ResumeAction = z.infer<typeof resumeAction>;

/** Answers once the program runs. Also starts a program that is `ready`. */
export const resume = sessionMethod('run.resume', z.object({ action: resumeAction })).returns();
export const runToLine = sessionMethod('run.toLine', sourceLocation).returns();
export const pause = sessionMethod('run.pause', z.void()).returns();

/** Without `frame`, the innermost frame that has a source line is taken. */
export const select = method(
  'focus.select',
  atStop.extend({ thread: threadRef, frame: index.optional() }),
).returns<Selection>();

export const stackFrames = method(
  'stack.frames',
  atStop.extend({ thread: threadRef, from: index.default(0), count: index.max(1000).default(50) }),
).returns<{ frames: Frame[]; more: boolean }>();
