import { join } from 'node:path';
import { BrowserWindow, nativeTheme, type Session } from 'electron';
import { z } from 'zod';
import { preferences } from '../../protocol/preferences';
import type { Engine } from '../engine';
import { connectPage } from './ipc';
import { handleNativeUi } from './native-ui';
import { PAGE_ORIGIN } from './page-server';

const theme = z.enum(['system', 'dark', 'light']).catch('system');
const size = z.object({ width: z.number().int(), height: z.number().int() });

export function openWindow(engine: Engine, session: Session): void {
  engine.subscribe(({ name }) => {
    if (name === preferences.name) nativeTheme.themeSource = theme.parse(engine.latest(preferences)?.theme);
  });
  const window = new BrowserWindow({
    ...engine.store.get('windowSize', size, { width: 1500, height: 940 }),
    minWidth: 800,
    minHeight: 500,
    title: 'Warplens',
    icon: join(engine.options.root, 'assets/icon.png'),
    backgroundColor: nativeTheme.shouldUseDarkColors ? '#181a1f' : '#f5f6f8',
    webPreferences: {
      session,
      preload: join(import.meta.dirname, 'preload.cjs'),
      sandbox: true,
      contextIsolation: true,
      nodeIntegration: false,
      spellcheck: false,
    },
  });
  const { webContents } = window;
  webContents.setWindowOpenHandler(() => ({ action: 'deny' }));
  webContents.on('will-navigate', (event) => {
    if (event.url !== webContents.getURL()) event.preventDefault();
  });
  // The session lives in this process, so a page that has crashed comes back to it.
  webContents.on('render-process-gone', (_event, { reason }) => {
    if (reason !== 'clean-exit' && reason !== 'launch-failed')
      setImmediate(() => window.isDestroyed() || webContents.reload());
  });
  window.on('close', () => engine.store.set('windowSize', size.parse(window.getNormalBounds())));
  handleNativeUi(engine, window);
  connectPage(engine, webContents);
  void window.loadURL(`${PAGE_ORIGIN}/index.html`);
}
