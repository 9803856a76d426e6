import { useLayoutEffect, useMemo } from 'react';
import type { Decoration, Editor } from './monaco';
import type { Tab } from './tabs';

/** What each layer over the text is given. Layers are mounted afresh for each text that the editor shows. */
export interface LayerProps {
  editor: Editor;
  tab: Tab;
}

/** Monaco moves a column past the end of a line back to it. */
const END = 1e9;

export const onLine = (line: number, options: Decoration['options']): Decoration => ({
  range: { startLineNumber: line, startColumn: END, endLineNumber: line, endColumn: END },
  options: { showIfCollapsed: true, ...options },
});

export const afterLine = (line: number, text: string, className: string) =>
  onLine(line, { after: { content: `  ${text.replace(/\s+/g, ' ')}`, inlineClassName: className } });

/** Shows these while the caller is mounted. Monaco would draw a line past the end on the last one; that is left out. */
export function useDecorations(editor: Editor, decorations: Decoration[]): void {
  const collection = useMemo(() => editor.createDecorationsCollection(), [editor]);
  useLayoutEffect(() => {
    const lines = editor.getModel()?.getLineCount() ?? 0;
    collection.set(decorations.filter(({ range }) => range.startLineNumber <= lines));
  }, [editor, collection, decorations]);
  useLayoutEffect(() => () => collection.clear(), [collection]);
}
