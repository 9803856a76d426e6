import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../setup/shell.mjs';

export const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
export const debianArchitecture = { x64: 'amd64', arm64: 'arm64' }[process.arch];

const { version } = manifest;
export const release = join(root, 'release');
export const artifacts = {
  unpacked: join(release, process.arch === 'x64' ? 'linux-unpacked' : `linux-${process.arch}-unpacked`),
  archive: join(release, `warplens-${version}-linux-${process.arch}.tar.gz`),
  deb: join(release, `warplens_${version}_${debianArchitecture}.deb`),
  npm: join(release, `warplens-${version}.tgz`),
  script: join(release, 'warplens.cjs'),
};
