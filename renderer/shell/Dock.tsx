import 'dockview-react/dist/styles/dockview.css';
import {
  type DockviewApi,
  type DockviewGroupPanel,
  DockviewReact,
  type IDockviewHeaderActionsProps,
  type IDockviewPanelHeaderProps,
  type IDockviewPanelProps,
} from 'dockview-react';
import { useEffect, useState, useSyncExternalStore } from 'react';
import { PaintsWithStep } from '../core/bridge';
import { markBusy } from '../core/busy';
import { lazily, panels, panelsOf } from '../core/contributions';
import { showPanel, useIntent } from '../core/intents';
import { PanelVisible } from '../core/query';
import type { View } from '../core/view';
import { openContextMenu } from '../widgets/ContextMenu';
import { IconButton } from '../widgets/Icon';
import { Boundary } from '../widgets/Slot';
import { maximizePanel, resetLayout } from './intents';
import { addPanel, defaultLayout, restoreLayout, saveLayout } from './layout';

const SAVE_DELAY_MS = 300;
const KEYBOARD_DELAY_MS = 60;
const theme = { name: 'warplens', className: 'dockview-theme-warplens' };
const contents = new Map(panels.map(({ id, load }) => [id, lazily(load)]));

/** A panel is loaded when it is first seen, and keeps its state when it is hidden again. */
function PanelFrame({ api }: IDockviewPanelProps) {
  const visible = useSyncExternalStore(
    (changed) => {
      const subscription = api.onDidVisibilityChange(changed);
      return () => subscription.dispose();
    },
    () => api.isVisible && api.group.activePanel?.id === api.id,
  );
  const [seen, setSeen] = useState(false);
  if (visible && !seen) setSeen(true);
  const Content = contents.get(api.id);
  return (
    <div className="panel" data-panel={api.id} tabIndex={-1}>
      <PanelVisible value={visible}>
        <PaintsWithStep value={Boolean(panels.find(({ id }) => id === api.id)?.paintsWithStep)}>
          <Boundary>{seen && Content && <Content />}</Boundary>
        </PaintsWithStep>
      </PanelVisible>
    </div>
  );
}

const toggleMaximized = ({ api }: DockviewGroupPanel) => (api.isMaximized() ? api.exitMaximized() : api.maximize());
const maximizeLabel = (maximized: boolean) => (maximized ? 'Restore size' : 'Maximise');

function MaximizeButton({ group, containerApi }: IDockviewHeaderActionsProps) {
  const [maximized, setMaximized] = useState(() => group.api.isMaximized());
  useEffect(() => {
    const subscription = containerApi.onDidMaximizedGroupChange(() => setMaximized(group.api.isMaximized()));
    return () => subscription.dispose();
  }, [group, containerApi]);
  return (
    <IconButton
      icon={maximized ? 'screen-normal' : 'screen-full'}
      className={`dock-maximize ${maximized ? 'maximized' : ''}`}
      tabIndex={-1}
      label={`${maximizeLabel(maximized)} (Ctrl+Shift+M)`}
      onClick={() => toggleMaximized(group)}
    />
  );
}

function Tab({ api }: IDockviewPanelHeaderProps) {
  const items = () => [
    { label: maximizeLabel(api.isMaximized()), run: () => toggleMaximized(api.group) },
    { label: 'Close', run: () => api.close() },
  ];
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: dockview's tab around this takes the keyboard
    <div
      className="dock-tab"
      onDoubleClick={() => toggleMaximized(api.group)}
      onAuxClick={({ button }) => button === 1 && api.close()}
      onContextMenu={(event) => openContextMenu(event, items())}
    >
      {panels.find(({ id }) => id === api.id)?.title}
    </div>
  );
}

const components = { panel: PanelFrame };

function giveKeyboard(id: string): void {
  const panel = document.querySelector<HTMLElement>(`[data-panel="${id}"]`);
  const first =
    panel?.querySelector<HTMLElement>('[data-first-focus], .native-edit-context, .xterm textarea') ??
    panel?.querySelector<HTMLElement>('[tabindex="0"], input, button');
  (first ?? panel)?.focus();
}

export function Dock({ view }: { view: View }) {
  const [api, setApi] = useState<DockviewApi>();
  return (
    <main className="dock">
      <DockviewReact
        theme={theme}
        components={components}
        defaultTabComponent={Tab}
        rightHeaderActionsComponent={MaximizeButton}
        onReady={(event) => setApi(event.api)}
      />
      {api && <Arrangement api={api} view={view} />}
    </main>
  );
}

function Arrangement({ api, view }: { api: DockviewApi; view: View }) {
  useEffect(() => {
    restoreLayout(api, view);
    let timer: number | undefined;
    let saved = () => {};
    const subscription = api.onDidLayoutChange(() => {
      clearTimeout(timer);
      saved();
      saved = markBusy();
      timer = setTimeout(() => {
        saveLayout(api, view);
        saved();
      }, SAVE_DELAY_MS);
    });
    return () => {
      subscription.dispose();
      clearTimeout(timer);
      saved();
    };
  }, [api, view]);
  useIntent(resetLayout, () => defaultLayout(api, view));
  useIntent(maximizePanel, () => api.activeGroup && toggleMaximized(api.activeGroup));
  useIntent(showPanel, ({ id, takeKeyboard }) => {
    const panel = panelsOf(view).find((candidate) => candidate.id === id);
    if (panel && !api.getPanel(id)) addPanel(api, view, panel, false);
    const shown = api.getPanel(id);
    if (shown && !shown.api.isVisible) shown.api.setActive();
    if (takeKeyboard) void panel?.load().then(() => setTimeout(giveKeyboard, KEYBOARD_DELAY_MS, id));
  });
  return null;
}
