import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FuseVersion, flipFuses } from '@electron/fuses';
import { outputOf, root } from '../setup/shell.mjs';
import { FUSES } from './fuses.mjs';

function subcommands() {
  const help = outputOf(process.execPath, ['dist/cli/warplens.cjs', '--help']);
  return /^Commands:\n(.*?)\n\n/ms.exec(help)[1].match(/(?<=^ {2})\w+/gm);
}

/** Puts the `warplens` script in the program's place, so that every kind of package starts through it. */
export default async function afterPack({ appOutDir }) {
  const command = join(appOutDir, 'warplens');
  await flipFuses(command, { version: FuseVersion.V1, ...FUSES });
  renameSync(command, `${command}-app`);
  const script = readFileSync(join(root, 'assets/linux/warplens.sh'), 'utf8');
  writeFileSync(command, script.replace('SUBCOMMANDS', subcommands().join(' | ')), { mode: 0o755 });
  // It would run any script that it is given.
  rmSync(join(appOutDir, 'resources/default_app.asar'), { force: true });
}
