import { editor as monaco } from 'monaco-editor/editor';
import { useEffect, useMemo, useState } from 'react';
import { breakpoints } from '../../../protocol/breakpoints';
import { sessionState } from '../../../protocol/session';
import { breakpointLook } from '../../core/breakpoints';
import { latest, useTopic } from '../../core/bridge';
import { openContextMenu } from '../../widgets/ContextMenu';
import { lineIn, toggleBreakpoint } from './actions';
import { expressionAt } from './code-text';
import { type LayerProps, onLine, useDecorations } from './layer';
import { copyItem, expressionMenu, lineMenu } from './menus';
import type { Editor } from './monaco';

const { GUTTER_GLYPH_MARGIN, GUTTER_LINE_NUMBERS, GUTTER_LINE_DECORATIONS } = monaco.MouseTargetType;

export const glyphLine = ({ type, position }: monaco.IMouseTarget) =>
  type === GUTTER_GLYPH_MARGIN ? position?.lineNumber : undefined;

/** The selection if it covers the position, or else the name there. */
export function expressionUnder(editor: Editor, position: { lineNumber: number; column: number }): string | undefined {
  const [model, selection] = [editor.getModel(), editor.getSelection()];
  if (!model) return undefined;
  if (!selection || selection.isEmpty() || !selection.containsPosition(position))
    return expressionAt(model.getLineContent(position.lineNumber), position.column - 1);
  return (
    (selection.startLineNumber === selection.endLineNumber && model.getValueInRange(selection).trim()) || undefined
  );
}

/** Draws breakpoints, and takes the clicks that set them and that open menus. */
export function Gutter({ editor, tab }: LayerProps) {
  const all = useTopic(breakpoints);
  const live = useTopic(sessionState, (session) => session?.abilities.live);
  const [pointed, setPointed] = useState<number>();
  const glyphs = useMemo(() => {
    const classes = new Map(pointed && live ? [[pointed, 'codicon-debug-breakpoint tone-error breakpoint-hint']] : []);
    for (const breakpoint of all) {
      const [line, { icon, className }] = [lineIn(tab, breakpoint), breakpointLook(breakpoint)];
      if (line) classes.set(line, `codicon-${icon} ${className} breakpoint-${breakpoint.state}`);
    }
    return [...classes].map(([line, glyphMarginClassName]) => onLine(line, { glyphMarginClassName }));
  }, [all, tab, pointed, live]);
  useDecorations(editor, glyphs);

  useEffect(() => {
    const subscriptions = [
      editor.onMouseMove(({ target }) => setPointed(glyphLine(target))),
      editor.onMouseLeave(() => setPointed(undefined)),
      editor.onMouseDown(({ target, event }) => {
        const line = glyphLine(target);
        if (line && event.leftButton && latest(sessionState)) void toggleBreakpoint(tab, line);
      }),
      editor.onContextMenu(({ target, event: { browserEvent } }) => {
        const byKeyboard = browserEvent.button !== 2;
        const position = byKeyboard ? editor.getPosition() : target.position;
        if (!position) return;
        const inGutter =
          !byKeyboard && [GUTTER_GLYPH_MARGIN, GUTTER_LINE_NUMBERS, GUTTER_LINE_DECORATIONS].includes(target.type);
        const expression = inGutter ? undefined : expressionUnder(editor, position);
        const selection = editor.getSelection();
        const selected = !inGutter && selection && editor.getModel()?.getValueInRange(selection);
        openContextMenu(browserEvent, [
          ...(expression ? expressionMenu(expression) : []),
          ...lineMenu(tab, position.lineNumber),
          ...(selected ? [copyItem('Copy', selected)] : []),
        ]);
      }),
    ];
    return () => {
      for (const subscription of subscriptions) subscription.dispose();
    };
  }, [editor, tab]);
  return null;
}
