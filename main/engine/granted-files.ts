import { WarplensError } from '../../protocol/errors';
import { attached } from './attached';
import type { Engine } from './engine';

/** Files on this machine that the user picked in a dialog or named on the command line. */
export const grantedFiles = attached<Engine, Set<string>>(() => new Set());

/** A method that reads or writes a path from the window calls this first. */
export function assertGranted(engine: Engine, path: string): void {
  if (!grantedFiles(engine).has(path))
    throw new WarplensError('bad-input', `${path} was not chosen by you.`, 'Pick it in the file dialog.');
}
