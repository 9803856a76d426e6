import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { app, Menu } from 'electron';
import { openRequested } from '../cli/window-request';
import type { EngineOptions } from '../engine';
import { createEngine } from '../engine';
import { keepOneSession } from './one-session';
import { registerPageScheme, servePage } from './page-server';
import { userArguments, userEnvironment } from './user-context';
import { openWindow } from './window';

/** One process has one window and one engine, so that each rank of a launcher keeps its own environment. */
export function startApp(overrides: Partial<EngineOptions> = {}): void {
  const env = userEnvironment();
  const root = resolve(import.meta.dirname, '../..');
  const settingsFolder = join(env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'warplens');
  app.setName('Warplens');
  app.setPath('userData', join(settingsFolder, 'chromium'));
  Menu.setApplicationMenu(null);
  registerPageScheme();

  const settingsPath = join(settingsFolder, 'settings.json');
  const engine = createEngine({ env, cwd: process.cwd(), root, settingsPath, hasWindow: true, ...overrides });
  keepOneSession(engine);
  engine.background(openRequested(engine, userArguments()));

  let closed = false;
  app.on('window-all-closed', () => app.quit());
  app.on('before-quit', (event) => {
    if (closed) return;
    event.preventDefault();
    void engine.close().finally(() => {
      closed = true;
      app.quit();
    });
  });
  void app.whenReady().then(() => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => app.quit());
    openWindow(engine, servePage(join(root, 'dist/renderer')));
  });
}
