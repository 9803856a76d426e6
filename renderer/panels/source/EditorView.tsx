import type { editor as monaco } from 'monaco-editor/editor';
import { Fragment, useLayoutEffect, useRef, useState } from 'react';
import { currentTheme, useTheme } from '../../core/theme';
import { Annotations } from './Annotations';
import { useSourceUi } from './actions';
import { Gutter } from './Gutter';
import { Hover } from './Hover';
import { InlineValues } from './InlineValues';
import { applyTheme, createEditor, createModel, type Editor } from './monaco';
import { Position } from './Position';
import { type Tab, useTabs } from './tabs';

const LAYERS = Object.entries({ Position, Gutter, Annotations, InlineValues, Hover });

interface Document {
  model: monaco.ITextModel;
  version: string;
  view?: monaco.ICodeEditorViewState | null;
}

/** One editor, and a model for each open file. */
export default function EditorView({ tab }: { tab: Tab | undefined }) {
  const element = useRef<HTMLDivElement>(null);
  const [documents] = useState(() => new Map<string, Document>());
  const [editor, setEditor] = useState<Editor>();
  const [shown, setShown] = useState<Document>();
  const theme = useTheme();
  useLayoutEffect(() => applyTheme(theme), [theme]);

  useLayoutEffect(() => {
    if (!element.current) return;
    applyTheme(currentTheme());
    const created = createEditor(element.current);
    setEditor(created);
    useSourceUi.setState({ editor: created });
    const dropClosed = (open: Tab[]) => {
      for (const [file, { model }] of documents) {
        if (!open.some((other) => other.file === file) && documents.delete(file)) model.dispose();
      }
    };
    const stopListening = useTabs.subscribe(({ tabs }, before) => tabs === before.tabs || dropClosed(tabs));
    return () => {
      stopListening();
      useSourceUi.setState({ editor: undefined });
      created.dispose();
      dropClosed([]);
    };
  }, [documents]);

  const { file, source } = tab ?? {};
  useLayoutEffect(() => {
    // Layers that stayed would move the view before it is restored.
    if (!editor || !file || !source) return setShown(undefined);
    const old = documents.get(file);
    const { version, text } = source;
    const document = old?.version === version ? old : { model: createModel(file, text), version, view: old?.view };
    documents.set(file, document);
    editor.setModel(document.model);
    if (old !== document) old?.model.dispose();
    editor.layout();
    editor.restoreViewState(document.view ?? null);
    setShown(document);
    return () => {
      document.view = editor.saveViewState();
    };
  }, [editor, documents, file, source]);

  const ready =
    editor && tab?.source && shown && shown === documents.get(tab.file) && shown.version === source?.version;
  return (
    <>
      <div ref={element} className="source-editor" hidden={!source} />
      {ready && (
        <Fragment key={shown.model.id}>
          {LAYERS.map(([name, Layer]) => (
            <Layer key={name} editor={editor} tab={tab} />
          ))}
        </Fragment>
      )}
    </>
  );
}
