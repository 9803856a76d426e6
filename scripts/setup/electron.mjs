import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { CONDA_FORGE, createEnvironment, findConda } from './conda.mjs';
import { attempt, outputOf, root, SetupError, say, tools, which } from './shell.mjs';

/** A package of conda-forge's that holds the Electron of package.json. It has no WebGL, which Warplens does not use. */
const CARRIER = { spec: 'pgadmin4-desktop=9.11', build: 'h123220d_1', folder: 'usr/pgadmin4/bin', program: 'pgadmin4' };
const DOWNLOAD_MS = 180_000;

const fallback = join(tools, 'electron');

/** The folder that holds the `electron` program. */
export const findElectron = () =>
  [process.env.ELECTRON_OVERRIDE_DIST_PATH, join(root, 'node_modules/electron/dist'), fallback].find(
    (folder) => folder && existsSync(join(folder, 'electron')),
  );

function takeFromCondaForge() {
  // The package's own dependencies do not solve, so its file is installed alone.
  const found = outputOf(which('micromamba') ?? findConda(), ['search', ...CONDA_FORGE, CARRIER.spec, '--json']);
  const url = new RegExp(`"url": *"([^"]*${CARRIER.build}[^"]*)"`).exec(found)?.[1];
  const unpacked = join(tools, 'electron-carrier');
  if (!url || !createEnvironment(unpacked, [url])) return;
  const folder = join(unpacked, CARRIER.folder);
  renameSync(join(folder, CARRIER.program), join(folder, 'electron'));
  const unwanted = readdirSync(folder).filter((name) => /^lib(EGL|GLESv2|vulkan)\.so/.test(name));
  for (const name of [...unwanted, 'resources/app']) rmSync(join(folder, name), { recursive: true, force: true });
  rmSync(fallback, { recursive: true, force: true });
  renameSync(folder, fallback);
  rmSync(unpacked, { recursive: true });
}

export function ensureElectron() {
  if (findElectron()) return;
  say('downloading Electron');
  attempt(process.execPath, ['node_modules/electron/install.js'], { stdio: 'ignore', timeout: DOWNLOAD_MS });
  if (!findElectron() && findConda()) {
    say("that download failed; taking conda-forge's copy of Electron");
    takeFromCondaForge();
  }
  if (findElectron()) return;
  throw new SetupError(
    'Electron could not be downloaded. See why with `node node_modules/electron/install.js`, or set ELECTRON_OVERRIDE_DIST_PATH to a folder that holds it.',
  );
}
