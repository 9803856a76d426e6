import { chmodSync, cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf, root, run } from '../setup/shell.mjs';
import { artifacts, debianArchitecture, manifest, release } from './artifacts.mjs';

export const SHARED_FILES = {
  'usr/share/applications/warplens.desktop': 'assets/linux/warplens.desktop',
  'usr/share/mime/packages/warplens.xml': 'assets/linux/nvcudmp.xml',
  'usr/share/icons/hicolor/256x256/apps/warplens.png': 'assets/icon.png',
  'usr/share/icons/hicolor/scalable/apps/warplens.svg': 'assets/icon.svg',
  'usr/share/doc/warplens/copyright': 'LICENSE',
};

const control = (kilobytes) => `Package: warplens
Version: ${manifest.version}
Architecture: ${debianArchitecture}
Maintainer: The Warplens contributors
Installed-Size: ${kilobytes}
Depends: libgtk-3-0t64 | libgtk-3-0, libnss3, libasound2t64 | libasound2, libgbm1
Suggests: openssh-client
Section: devel
Priority: optional
Description: ${manifest.description}
 It drives cuda-gdb 12.4 or later, which comes with the CUDA Toolkit.
`;

/** electron-builder's own deb target downloads a Ruby and fpm to do this. dpkg's triggers refresh the desktop's caches. */
export function makeDeb() {
  const tree = join(release, 'deb');
  rmSync(tree, { recursive: true, force: true });
  cpSync(artifacts.unpacked, join(tree, 'opt/warplens'), { recursive: true });
  for (const [path, source] of Object.entries(SHARED_FILES)) cpSync(join(root, source), join(tree, path));
  for (const folder of ['usr/bin', 'DEBIAN']) mkdirSync(join(tree, folder));
  symlinkSync('../../opt/warplens/warplens', join(tree, 'usr/bin/warplens'));
  writeFileSync(join(tree, 'DEBIAN/control'), control(Number.parseInt(outputOf('du', ['-sk', tree]), 10)));
  run('chmod', ['-R', 'u=rwX,go=rX', tree]);
  // Chromium's sandbox needs this helper where user namespaces are restricted, as on Ubuntu 24.04.
  chmodSync(join(tree, 'opt/warplens/chrome-sandbox'), 0o4755);
  run('dpkg-deb', ['--root-owner-group', '-Zgzip', '-z6', '--build', tree, artifacts.deb]);
  rmSync(tree, { recursive: true });
}
