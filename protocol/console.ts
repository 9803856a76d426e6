import { z } from 'zod';
import { method, topic } from './contract';
import { index } from './coordinates';

export interface ConsoleLine {
  kind: 'input' | 'output' | 'log' | 'error';
  text: string;
}

/** Changes whenever the transcript does. */
export const consoleRevision = topic('console.revision', 0);

/** The last lines of the current session. */
export const readConsole = method('console.read', z.object({ count: index.max(5000) })).returns<ConsoleLine[]>();

/** Runs a cuda-gdb command in the selected scope. What it prints, errors included, goes to the transcript. */
export const runConsoleCommand = method('console.run', z.object({ line: z.string().max(100_000) })).returns();

export const completeConsoleCommand = method('console.complete', z.object({ line: z.string().max(10_000) })).returns<{
  /** What all matches start with. */
  common?: string;
  matches: string[];
}>();
