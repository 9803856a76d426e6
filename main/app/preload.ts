import { contextBridge, ipcRenderer, webUtils } from 'electron';
import type { Bridge, CHANNEL } from '../../protocol/window';

// Spelt out so that the preload bundle holds nothing but this file.
const channel: typeof CHANNEL = 'warplens';

const bridge: Bridge = {
  send: (message) => ipcRenderer.send(channel, message),
  listen: (listener) => void ipcRenderer.on(channel, (_event, message) => listener(message)),
  pathOfFile: (file) => webUtils.getPathForFile(file),
};

contextBridge.exposeInMainWorld('warplens', bridge);
