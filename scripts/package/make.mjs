// npm run package [-- AppImage]: fills release/.
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { findElectron } from '../setup/electron.mjs';
import { setUp } from '../setup/index.mjs';
import { main, root, run, which } from '../setup/shell.mjs';
import { artifacts, release } from './artifacts.mjs';
import { makeDeb } from './deb.mjs';

await main(() => {
  for (const folder of [release, join(root, 'dist')]) rmSync(folder, { recursive: true, force: true });
  setUp(['window', 'package']);
  const targets = ['--linux', 'tar.gz', ...process.argv.slice(2), `--config.electronDist=${findElectron()}`];
  run('node_modules/.bin/electron-builder', targets, {
    // The default level takes minutes, for a few percent.
    env: { ELECTRON_BUILDER_7ZIP_PATH: which('7za'), ELECTRON_BUILDER_COMPRESSION_LEVEL: '3', ...process.env },
  });
  makeDeb();
  run('npm', ['pack', '--silent', `--pack-destination=${release}`]);
  cpSync(join(root, 'dist/cli/warplens.cjs'), artifacts.script);
});
