import { type BrowserWindow, clipboard, dialog, Menu, type MenuItemConstructorOptions } from 'electron';
import { chooseFile, copyText, type MenuName, menuChosen, menuName, setMenu } from '../../protocol/window';
import type { Engine } from '../engine';

const STANDARD_ITEMS: Partial<Record<MenuName, MenuItemConstructorOptions[]>> = {
  File: [{ type: 'separator' }, { role: 'quit' }],
  View: [{ type: 'separator' }, { role: 'zoomIn', accelerator: 'Ctrl+=' }, { role: 'zoomOut' }, { role: 'resetZoom' }],
};

/** Dialogs, the clipboard and the menu bar. */
export function handleNativeUi(engine: Engine, window: BrowserWindow): void {
  engine.handle(copyText, ({ text }) => clipboard.writeText(text));

  engine.handle(chooseFile, async ({ purpose, ...options }) => {
    const path =
      purpose === 'save'
        ? (await dialog.showSaveDialog(window, options)).filePath
        : (
            await dialog.showOpenDialog(window, {
              ...options,
              properties: [purpose === 'open' ? 'openFile' : 'openDirectory'],
            })
          ).filePaths[0];
    if (path) engine.granted.files.add(path);
    return path || undefined;
  });

  engine.handle(setMenu, (commands) => {
    const template = menuName.options.map((label) => {
      const submenu = commands
        .filter(({ menu }) => menu === label)
        .flatMap(({ id, group, title, keys, enabled }, at, all): MenuItemConstructorOptions[] => [
          ...(at > 0 && all[at - 1]?.group !== group ? [{ type: 'separator' } as const] : []),
          // The page handles the keys, so that they work the same with and without a menu bar.
          {
            id,
            label: title,
            enabled,
            accelerator: keys,
            registerAccelerator: false,
            click: () => engine.notify(menuChosen, { id }),
          },
        ]);
      return { label, submenu: [...submenu, ...(STANDARD_ITEMS[label] ?? [])] };
    });
    Menu.setApplicationMenu(Menu.buildFromTemplate(template.filter(({ submenu }) => submenu.length > 0)));
  });
}
