import { WarplensError } from '../../../protocol/errors';
import type { Target } from '../../../protocol/target';
import type { Granted } from './context';
import { checkOutputs, inputsOf, type Output } from './user-files';

/** A method that reads or writes a path from the window calls this first. */
export function assertGranted({ granted }: { granted: Granted }, path: string): void {
  if (!granted.files.has(path))
    throw new WarplensError('bad-input', `${path} was not chosen by you.`, 'Pick it in the file dialog.');
}

/** A method that writes a file for the window calls this first. `inputs` are those besides the sessions' own. */
export async function grantedOutput(
  engine: { granted: Granted; sessions: { target: Target }[] },
  output: Output,
  inputs: string[] = [],
): Promise<Output> {
  assertGranted(engine, output.path);
  await checkOutputs([output], [...inputs, ...engine.sessions.flatMap(({ target }) => inputsOf(target))]);
  return output;
}

/** Lets the window read the file of each source line in an answer, and returns that answer. */
export function namingSources<Answer>(engine: { granted: Granted }, answer: Answer): Answer {
  if (typeof answer !== 'object' || answer === null) return answer;
  if ('line' in answer && 'file' in answer && typeof answer.file === 'string') engine.granted.sources.add(answer.file);
  for (const part of Object.values(answer)) namingSources(engine, part);
  return answer;
}
