import { z } from 'zod';
import { method, sessionMethod, sessionTopic } from './contract';
import { index } from './coordinates';

/** How many bytes the current session's program has written. The window pulls them at the pace that it can draw. */
export const terminalLength = sessionTopic('terminal.length', 0);

/** Starts later than `from` if those bytes are no longer kept. */
export const readTerminal = sessionMethod('terminal.read', z.object({ from: index })).returns<{
  from: number;
  bytes: Uint8Array;
}>();
export const writeTerminal = sessionMethod('terminal.write', z.object({ text: z.string() })).returns();
export const resizeTerminal = method(
  'terminal.resize',
  z.object({ columns: index.min(1).max(9999), rows: index.min(1).max(9999) }),
).returns();
