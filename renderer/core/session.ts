import { useRef } from 'react';
import type { Focus, ThreadRef } from '../../protocol/coordinates';
import { select, sessionState } from '../../protocol/session';
import { latest, useTopic } from './bridge';
import { act } from './messages';

export const useSession = () => useTopic(sessionState);

/** Moves the user's focus. Panels follow once the debugger has confirmed it. */
export async function focusThread(thread: ThreadRef, frame?: number): Promise<void> {
  const stop = latest(sessionState)?.stop;
  if (stop) await act(select, { stop: stop.id, thread, frame });
}

/** The selected thread, and while the program runs the one that was, so that a step redraws nothing that it did not move. */
export function useSteadyFocus(): Focus | undefined {
  const session = useSession();
  const last = useRef<Focus>(undefined);
  if (session?.status !== 'running') last.current = session?.selection?.thread;
  return last.current;
}
