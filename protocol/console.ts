import { z } from 'zod';
import { sessionMethod, sessionTopic } from './contract';
import { index } from './coordinates';

export interface ConsoleLine {
  kind: 'input' | 'output' | 'log' | 'error';
  text: string;
}

/** Changes whenever the transcript does. */
export const consoleRevision = sessionTopic('console.revision', 0);

/** The last lines of the current session. */
export const readConsole = sessionMethod('console.read', z.object({ count: index.max(5000) })).returns<ConsoleLine[]>();

/** Runs a cuda-gdb command in the selected scope. What it prints, errors included, goes to the transcript. */
export const runConsoleCommand = sessionMethod('console.run', z.object({ line: z.string().max(100_000) })).returns();

export const completeConsoleCommand = sessionMethod(
  'console.complete',
  z.object({ line: z.string().max(10_000) }),
).returns<{
  /** What all matches start with. */
  common?: string;
  matches: string[];
}>();
