// The baseline for start-up: Electron, a window of our size, and one line of text.
const { app, BrowserWindow } = require('electron');

app.whenReady().then(() => new BrowserWindow({ width: 1500, height: 940 }).loadFile(`${__dirname}/index.html`));
