import { z } from 'zod';
import { method, sessionMethod, sessionTopic } from './contract';
import { atStop, type GpuThread, gpuThread, type SourceLocation, scope } from './coordinates';
import type { Value } from './values';

export const MAX_PINS = 8;

export const pinnedThreads = sessionTopic<GpuThread[]>('threads.pinned', []);
export const togglePin = sessionMethod('threads.togglePin', z.object({ thread: gpuThread })).returns();

export interface ComparedRow {
  name: string;
  /** One for each column; none where that thread has no such variable in scope. */
  values: (Value | undefined)[];
}

export interface Comparison {
  columns: { thread: GpuThread; location?: SourceLocation; absence?: string }[];
  /** Each function of the user's that any of the threads is in, the outermost first. */
  functions: { name: string; file: string; rows: ComparedRow[] }[];
}

/**
 * The variables of some threads, matched by function and name, since the threads may stand at different depths. In a
 * recursion, `scope` says which call is meant.
 */
export const compareThreads = method(
  'threads.compare',
  atStop.extend({ threads: z.array(gpuThread).max(MAX_PINS + 1), scope: scope.optional() }),
).returns<Comparison>();
