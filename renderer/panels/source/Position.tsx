import { useLayoutEffect, useMemo } from 'react';
import { findingsState } from '../../../protocol/findings';
import { type SessionState, sessionState } from '../../../protocol/session';
import { useTopic } from '../../core/bridge';
import { type LayerProps, onLine, useDecorations } from './layer';
import { type Editor, LINE_HEIGHT } from './monaco';
import { holds, type Tab, useTabs } from './tabs';

const MARKS = {
  current: { icon: 'debug-stackframe', meaning: 'The thread is about to run this line.' },
  caller: { icon: 'indent', meaning: 'The thread is inside a call that this line has made.' },
  fault: { icon: 'zap', meaning: 'The faulting instruction is on this line.' },
};
type Mark = keyof typeof MARKS;

const IMMEDIATELY = 1;

/** A file that is reloaded stays where the user has scrolled it to. Another layout's editor starts anew. */
const served = new WeakMap<object, Editor>();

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
  const exception = useTopic(sessionState, (session) => lineIn(tab, session?.stop?.exception?.location));
  // cuda-gdb does not know the line of an assertion. A finding has a `kernelId` only while its stop lasts.
  const assertion = useTopic(findingsState, ({ findings }) =>
    lineIn(tab, findings.find(({ kind, kernelId }) => kind === 'assert' && kernelId !== undefined)?.location),
  );
  const fault = assertion ?? exception;
  const wanted = useTabs((tabs) => (tabs.wanted?.file === tab.file ? tabs.wanted : undefined));
  const linked = wanted?.linked && wanted.line;
  useDecorations(
    editor,
    useMemo(
      () => [
        ...(line && line !== fault ? [mark(inCall ? 'caller' : 'current', line)] : []),
        ...(fault ? [mark('fault', fault)] : []),
        ...(linked && linked !== line && linked !== fault
          ? [onLine(linked, { isWholeLine: true, className: 'line-info line-linked' })]
          : []),
      ],
      [line, inCall, fault, linked],
    ),
  );
  useLayoutEffect(() => {
    if (!wanted || served.get(wanted) === editor) return;
    served.set(wanted, editor);
    editor.setPosition({ lineNumber: wanted.line, column: 1 });
    editor.revealLineInCenterIfOutsideViewport(wanted.line, IMMEDIATELY);
  }, [editor, wanted]);
  useLayoutEffect(() => keepCursorOnView(editor), [editor]);
  useLayoutEffect(() => {
    const root = editor.getContainerDomNode().closest<HTMLElement>('.source-panel');
    if (!line || !root) return;
    // Monaco draws the mark in the frame that is already asked for. Forcing it now would hold up the other panels.
    root.dataset.currentLine = String(line);
    return () => {
      delete root.dataset.currentLine;
    };
  }, [editor, line]);
  return null;
}

/** A banner that comes late would push the line out, and a hidden editor has no height in which to centre it. */
function keepCursorOnView(editor: Editor): () => void {
  let { height } = editor.getLayoutInfo();
  const subscription = editor.onDidLayoutChange((layout) => {
    const line = editor.getPosition()?.lineNumber ?? 1;
    const offset = editor.getTopForLineNumber(line) - editor.getScrollTop();
    const wasHidden = height < LINE_HEIGHT;
    const wasOnView = -LINE_HEIGHT < offset && offset < Math.max(height, LINE_HEIGHT);
    const resized = layout.height !== height;
    height = layout.height;
    if (!resized || !wasOnView || height < LINE_HEIGHT) return;
    editor[wasHidden ? 'revealLineInCenter' : 'revealLineInCenterIfOutsideViewport'](line, IMMEDIATELY);
  });
  return () => subscription.dispose();
}
