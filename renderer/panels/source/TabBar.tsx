import { useEffect, useRef } from 'react';
import { baseName } from '../../../common/paths';
import { openContextMenu } from '../../widgets/ContextMenu';
import { IconButton } from '../../widgets/Icon';
import { sourceActions } from './actions';
import { copyItem } from './menus';
import { closeTab, openTab, type Tab, useTabs } from './tabs';

export function TabBar() {
  const tabs = useTabs((state) => state.tabs);
  const front = useTabs((state) => state.recent[0]);
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (front) list.current?.querySelector('.front')?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  }, [front]);
  const menu = ({ file, source }: Tab) => [
    { label: 'Close', run: () => closeTab(file) },
    { label: 'Close others', run: () => tabs.map((other) => other.file === file || closeTab(other.file)) },
    copyItem('Copy path', source?.path ?? file),
    { label: 'Locate…', run: () => openTab(file).then(sourceActions.locate) },
  ];
  return (
    <nav className="source-tabs" aria-label="Open files">
      <div ref={list}>
        {tabs.map((tab) => {
          const { file, source } = tab;
          const name = baseName(file);
          const hasNamesake = tabs.some((other) => other !== tab && baseName(other.file) === name);
          return (
            <span key={file} className={`source-tab ${file === front ? 'front' : ''}`}>
              <button
                type="button"
                aria-current={file === front}
                title={source && source.path !== file ? `${source.path}\nBuilt as ${file}` : file}
                onClick={() => openTab(file)}
                onAuxClick={({ button }) => button === 1 && closeTab(file)}
                onContextMenu={(event) => openContextMenu(event, menu(tab))}
              >
                {source ? name : <i>{name}</i>}
                {hasNamesake && <span className="muted"> {file.split('/').at(-2)}</span>}
              </button>
              <IconButton icon="close" tabIndex={-1} label={`Close ${name}`} onClick={() => closeTab(file)} />
            </span>
          );
        })}
      </div>
      <IconButton icon="go-to-file" label="Go to a source file (Ctrl+P)" onClick={sourceActions.quickOpen} />
    </nav>
  );
}
