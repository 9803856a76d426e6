import { create } from 'zustand';
import { threadKey } from '../../../common/coordinates';
import type { GpuThread } from '../../../protocol/coordinates';
import { MAX_PINS } from '../../../protocol/pins';
import { sessionState } from '../../../protocol/session';
import { latest, listen } from '../../core/bridge';
import { showPanel } from '../../core/intents';
import { showInfo } from '../../core/messages';
import type { MenuItem } from '../../widgets/ContextMenu';

/** They outlast steps and restarts, but not a change of program. */
export const usePins = create<{ pins: GpuThread[] }>(() => ({ pins: [] }));

let workspace = latest(sessionState)?.workspace;
listen(sessionState, (session) => {
  if (!session?.workspace || session.workspace === workspace) return;
  workspace = session.workspace;
  usePins.setState({ pins: [] });
});

export const isPinned = (thread: GpuThread) =>
  usePins.getState().pins.some((pin) => threadKey(pin) === threadKey(thread));

export function togglePin({ kind, kernel, block, thread }: GpuThread): void {
  const pin = { kind, kernel, block, thread };
  const { pins } = usePins.getState();
  if (isPinned(pin)) {
    usePins.setState({ pins: pins.filter((other) => threadKey(other) !== threadKey(pin)) });
    return;
  }
  if (pins.length < MAX_PINS) usePins.setState({ pins: [...pins, pin] });
  else showInfo(`${MAX_PINS} threads are pinned, which is the limit. Unpin one first.`);
  showPanel({ id: 'pins' });
}

export function toggleFocusedPin(): void {
  const thread = latest(sessionState)?.selection?.thread;
  if (thread?.kind === 'gpu') togglePin(thread);
}

export const pinMenuItem = (thread: GpuThread): MenuItem => ({
  label: isPinned(thread) ? 'Unpin thread' : 'Pin thread',
  run: () => togglePin(thread),
});
