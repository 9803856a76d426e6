import { useContext, useEffect, useState } from 'react';
import { threadKey } from '../../../common/coordinates';
import { savedRun } from '../../../protocol/saved-run';
import { type SessionState, sessionState } from '../../../protocol/session';
import { entrySource, sourceOrigin } from '../../../protocol/sources';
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
      // The dumps of one run share their sources.
      const shown = session && !latest(savedRun) ? session.workspace : latest(sourceOrigin)?.path;
      if (shown && shown !== workspace) closeAllTabs();
      workspace = shown ?? workspace;
      if (!session?.workspace) return;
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
    const stops = [listen(sessionState, follow), listen(sourceOrigin, () => follow(latest(sessionState)))];
    return () => stops.forEach((stop) => void stop());
  }, []);
}

/** Keeps the file in front as it is on the disk. A missing one takes a search, so that waits until the user comes back. */
export function useReloading(): void {
  const visible = useContext(PanelVisible);
  const file = useTabs((tabs) => tabs.recent[0]);
  const found = useTabs((tabs) => frontTab(tabs)?.source !== undefined);
  const sessionId = useTopic(sessionState, (session) =>
    session?.status === 'starting' ? undefined : (session?.id ?? 'none'),
  );
  // A kernel's code says more about its source than the host's does.
  const kernel = useTopic(
    sessionState,
    (session) => session?.selection?.thread.kind === 'gpu' && session.selection.thread.kernel,
  );
  const [lastKernel, setLastKernel] = useState(kernel);
  if (typeof kernel === 'number' && kernel !== lastKernel) setLastKernel(kernel);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new kernel is a reason to check at once
  useEffect(() => {
    if (!visible || !file || !sessionId) return;
    let checking = false;
    const check = async () => {
      if (checking) return;
      checking = true;
      await refreshTab(file);
      checking = false;
    };
    void check();
    const timer = found ? setInterval(check, CHECK_MS) : undefined;
    addEventListener('focus', check);
    return () => {
      clearInterval(timer);
      removeEventListener('focus', check);
    };
  }, [visible, file, found, sessionId, lastKernel]);
}
