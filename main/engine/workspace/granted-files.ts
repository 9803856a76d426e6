import { WarplensError } from '../../../protocol/errors';
import { attached } from '../attached';
import type { Engine } from '../engine';
import { checkOutputs, inputsOf, type Output } from './user-files';

/** Files on this machine that the user picked in a dialog or named on the command line. */
export const grantedFiles = attached<Engine, Set<string>>(() => new Set());

/** A method that reads or writes a path from the window calls this first. */
export function assertGranted(engine: Engine, path: string): void {
  if (!grantedFiles(engine).has(path))
    throw new WarplensError('bad-input', `${path} was not chosen by you.`, 'Pick it in the file dialog.');
}

/** A method that writes a file for the window calls this first. `inputs` are those besides the sessions' own. */
export async function grantedOutput(engine: Engine, output: Output, inputs: string[] = []): Promise<Output> {
  assertGranted(engine, output.path);
  await checkOutputs([output], [...inputs, ...engine.sessions.flatMap(({ target }) => inputsOf(target))]);
  return output;
}
