import type { Scope, ThreadRef } from '../../protocol/coordinates';
import { type SessionState, select, sessionState } from '../../protocol/session';
import { latest, useTopic } from './bridge';
import { act } from './messages';

export const useSession = () => useTopic(sessionState);

/** The parameters of a query about the selected thread and frame; undefined unless the program is stopped. */
export function selectedScope(session: SessionState | undefined): { stop: number; scope: Scope } | undefined {
  if (!session?.stop || !session.selection) return undefined;
  return { stop: session.stop.id, scope: { thread: session.selection.thread, frame: session.selection.frame.level } };
}

/** Moves the user's focus. Panels follow once the debugger has confirmed it. */
export async function focusThread(thread: ThreadRef, frame?: number): Promise<void> {
  const stop = latest(sessionState)?.stop;
  if (stop) await act(select, { stop: stop.id, thread, frame });
}
