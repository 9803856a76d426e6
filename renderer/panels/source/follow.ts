import { useContext, useEffect } from 'react';
import { threadKey } from '../../../protocol/coordinates';
import { type SessionState, sessionState } from '../../../protocol/session';
import { entrySource, sourceRevision } from '../../../protocol/sources';
import { call, latest, listen, useTopic } from '../../core/bridge';
import { PanelVisible } from '../../core/query';
import { closeAllTabs, frontTab, openTab, refreshTab, useTabs } from './tabs';

/** One `stat`, which also works on another machine, where a watcher would not. */
const CHECK_MS = 2000;

/** A restart keeps the tabs; another program does not. */
let workspace: string | undefined;

async function showEntry(): Promise<void> {
  const entry = await call(entrySource, undefined).catch(() => undefined);
  if (entry && !frontTab()) await openTab(entry.file, entry.line);
}

/** Brings up the selected frame's line, straight from the engine's message and ahead of React. */
export function useFollowSelection(): void {
  useEffect(() => {
    let followed: string | undefined;
    let introduced: number | undefined;
    const follow = (session: SessionState | undefined) => {
      if (!session?.workspace) return;
      if (session.workspace !== workspace) closeAllTabs();
      workspace = session.workspace;
      const { selection, stop, status, id } = session;
      const { file, line, level } = selection?.frame ?? {};
      const position = selection && `${id} ${stop?.halt} ${threadKey(selection.thread)} ${level}`;
      if (file && position !== followed) void openTab(file, line);
      followed = position;
      if (status === 'starting' || introduced === id) return;
      introduced = id;
      if (!file && !frontTab() && session.target.kind === 'launch') void showEntry();
    };
    follow(latest(sessionState));
    return listen(sessionState, follow);
  }, []);
}

/** Keeps the file in front as it is on the disk. */
export function useReloading(): void {
  const visible = useContext(PanelVisible);
  const file = useTabs((tabs) => tabs.recent[0]);
  const sessionId = useTopic(sessionState, (session) => (session?.status === 'starting' ? undefined : session?.id));
  const revision = useTopic(sourceRevision);
  // biome-ignore lint/correctness/useExhaustiveDependencies: locating one file may have found this one
  useEffect(() => {
    if (!visible || !file || !sessionId) return;
    let timer: number | undefined;
    let ended = false;
    const check = async () => {
      await refreshTab(file);
      if (!ended) timer = setTimeout(check, CHECK_MS);
    };
    void check();
    return () => {
      ended = true;
      clearTimeout(timer);
    };
  }, [visible, file, sessionId, revision]);
}
