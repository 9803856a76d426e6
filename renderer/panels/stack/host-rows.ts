import { useState } from 'react';
import type { Focus } from '../../../protocol/coordinates';
import type { StackLine } from '../../../protocol/findings';
import { launchOfKernel, pythonStack } from '../../../protocol/host-stacks';
import { IDLE_MS, useQuery } from '../../core/query';
import { folded, stacksOf, type TitledStack } from '../../widgets/HostStack';

/** Rows that are no frames of the debugger's: they lead to a line, and have no variables. */
export type HostRow =
  | { title: string; recorded: boolean; hidden: number; open: boolean; toggle(): void; stack: StackLine[] }
  | { frame: StackLine };

/** A host thread's Python frames go before its own, and the launch of a kernel after them. A step waits for neither. */
export function useHostRows(
  stop: number | undefined,
  thread: Focus | undefined,
  mayRunPython: boolean,
): { before: HostRow[]; after: HostRow[]; stale: boolean } {
  const [opened, setOpened] = useState<string[]>([]);
  const at = stop === undefined ? undefined : { stop };
  const python = useQuery(
    pythonStack,
    at && mayRunPython && thread?.kind === 'host' ? { ...at, thread: { kind: 'host', id: thread.id } } : undefined,
  );
  const launch = useQuery(launchOfKernel, at && thread?.kind === 'gpu' ? { ...at, kernel: thread.kernel } : undefined, {
    delayMs: IDLE_MS,
  });
  const rowsOf = (stacks: TitledStack[], recorded: boolean) =>
    stacks.flatMap(({ title, stack }, position): HostRow[] => {
      const key = `${position} ${title}`;
      const open = opened.includes(key);
      const toggle = () => setOpened(open ? opened.filter((other) => other !== key) : [...opened, key]);
      const heading = { title, recorded, hidden: stack.length - folded(stack).length, open, toggle, stack };
      return [heading, ...(open ? stack : folded(stack)).map((frame) => ({ frame }))];
    });
  const frames = python.data ?? [];
  return {
    before: rowsOf(frames.length > 0 ? [{ title: 'Python', stack: frames }] : [], false),
    after: rowsOf(launch.data ? stacksOf(launch.data) : [], true),
    // A kernel's launch stays true from stop to stop, and a thread's Python frames do not.
    stale: python.stale,
  };
}
