import { useLayoutEffect, useMemo } from 'react';
import { type SessionState, sessionState } from '../../../protocol/session';
import { useTopic } from '../../core/bridge';
import { type LayerProps, onLine, useDecorations } from './layer';
import { holds, type Tab, useTabs } from './tabs';

const MARKS = {
  current: { icon: 'debug-stackframe', meaning: 'The thread is about to run this line.' },
  caller: { icon: 'indent', meaning: 'The thread is inside a call that this line has made.' },
  fault: { icon: 'zap', meaning: 'The faulting instruction is on this line.' },
};
type Mark = keyof typeof MARKS;

const IMMEDIATELY = 1;

const mark = (kind: Mark, line: number) =>
  onLine(line, {
    isWholeLine: true,
    className: `line-${kind}`,
    linesDecorationsClassName: `codicon codicon-${MARKS[kind].icon} mark mark-${kind}`,
    linesDecorationsTooltip: MARKS[kind].meaning,
  });

const lineIn = (tab: Tab, at: { file?: string; line?: number } | undefined) =>
  at?.file && holds(tab, at.file) ? at.line : undefined;

export const selectedLineIn = (tab: Tab, session: SessionState | undefined) => lineIn(tab, session?.selection?.frame);

/** The current, the caller's and the faulting line. This is all that a step waits for, so it renders no element. */
export function Position({ editor, tab }: LayerProps) {
  const line = useTopic(sessionState, (session) => selectedLineIn(tab, session));
  const inCall = useTopic(sessionState, (session) => Boolean(session?.selection?.frame.level));
  const fault = useTopic(sessionState, (session) => lineIn(tab, session?.stop?.exception?.location));
  const wanted = useTabs((tabs) => (tabs.wanted?.file === tab.file ? tabs.wanted : undefined));
  useDecorations(
    editor,
    useMemo(
      () => [
        ...(line && line !== fault ? [mark(inCall ? 'caller' : 'current', line)] : []),
        ...(fault ? [mark('fault', fault)] : []),
      ],
      [line, inCall, fault],
    ),
  );
  useLayoutEffect(() => {
    if (!wanted) return;
    editor.setPosition({ lineNumber: wanted.line, column: 1 });
    editor.revealLineInCenterIfOutsideViewport(wanted.line, IMMEDIATELY);
  }, [editor, wanted]);
  useLayoutEffect(() => {
    const root = editor.getContainerDomNode().closest<HTMLElement>('.source-panel');
    if (!line || !root) return;
    root.dataset.currentLine = String(line);
    return () => {
      delete root.dataset.currentLine;
    };
  }, [editor, line]);
  return null;
}
