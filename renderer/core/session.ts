import type { ThreadRef } from '../../protocol/coordinates';
import { select, sessionState } from '../../protocol/session';
import { latest, useTopic } from './bridge';
import { act } from './messages';

export const useSession = () => useTopic(sessionState);

/** Moves the user's focus. Panels follow once the debugger has confirmed it. */
export async function focusThread(thread: ThreadRef, frame?: number): Promise<void> {
  const stop = latest(sessionState)?.stop;
  if (stop) await act(select, { stop: stop.id, thread, frame });
}
