import { threadKey } from '../../../common/coordinates';
import type { GpuThread } from '../../../protocol/coordinates';
import { pinnedThreads, togglePin as toggle } from '../../../protocol/pins';
import { sessionState } from '../../../protocol/session';
import { latest } from '../../core/bridge';
import { showPanel } from '../../core/intents';
import { act } from '../../core/messages';
import type { MenuItem } from '../../widgets/ContextMenu';

export const isPinned = (thread: GpuThread) =>
  latest(pinnedThreads).some((pin) => threadKey(pin) === threadKey(thread));

export function togglePin({ kind, kernel, block, thread }: GpuThread): void {
  const pin = { kind, kernel, block, thread };
  if (!isPinned(pin)) showPanel({ id: 'pins' });
  void act(toggle, { thread: pin });
}

export function toggleFocusedPin(): void {
  const thread = latest(sessionState)?.selection?.thread;
  if (thread?.kind === 'gpu') togglePin(thread);
}

export const pinMenuItem = (thread: GpuThread): MenuItem => ({
  label: isPinned(thread) ? 'Unpin thread' : 'Pin thread',
  run: () => togglePin(thread),
});
