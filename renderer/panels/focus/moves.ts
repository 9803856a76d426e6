import type { Focus } from '../../../protocol/coordinates';
import { firstThreadOf, listHostThreads, neighbourOf } from '../../../protocol/focus';
import { select, sessionState } from '../../../protocol/session';
import { call, latest, listen } from '../../core/bridge';
import { act } from '../../core/messages';
import { focusThread } from '../../core/session';

/** The last thread of each side that the user looked at since the program stopped. */
let visited: { halt?: number; host?: Focus; gpu?: Focus } = {};

listen(sessionState, (session) => {
  if (visited.halt !== session?.stop?.halt) visited = { halt: session?.stop?.halt };
  const thread = session?.selection?.thread;
  if (thread) visited[thread.kind] = thread;
});

/** Moves follow one another, so that a key held down walks on from where the last press ended. */
let moving: Promise<unknown> = Promise.resolve();

export function moveFocus(unit: 'lane' | 'warp' | 'block', direction: 1 | -1): Promise<unknown> {
  const move = async () => {
    const { stop, selection } = latest(sessionState) ?? {};
    if (!stop || selection?.thread.kind !== 'gpu') return;
    const thread = await act(neighbourOf, { stop: stop.id, thread: selection.thread, unit, direction });
    if (thread) await act(select, { stop: stop.id, thread });
  };
  moving = moving.then(move);
  return moving;
}

export async function focusFirstOf(place: { kernel?: number; device?: number }): Promise<void> {
  const stop = latest(sessionState)?.stop;
  const thread = stop && (await act(firstThreadOf, { stop: stop.id, ...place }));
  if (thread) await focusThread(thread);
}

export const focusGpu = () => (visited.gpu ? focusThread(visited.gpu) : focusFirstOf({}));

export async function focusHost(): Promise<void> {
  const stop = latest(sessionState)?.stop;
  const first = stop && !visited.host ? (await call(listHostThreads, { stop: stop.id }))[0] : undefined;
  const thread = visited.host ?? (first && ({ kind: 'host', id: first.id } as const));
  if (thread) await focusThread(thread);
}
