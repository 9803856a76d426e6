import { MiError } from '../../../../gdbmi/client';
import { consoleCommand } from '../../../../gdbmi/commands';
import { quote } from '../../../../gdbmi/quote';
import type { Place } from '../../../../protocol/breakpoints';
import type { SourceLocation } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import type { Session } from '../session';
import { nameForDebugger } from '../sources/lookup';

export type InstructionPlace = Extract<Place, { kind: 'instruction' }>;

/** Explicit, since a name with a space, a colon or a quote cannot be part of a linespec. */
const lineArguments = async (session: Session, { file, line }: SourceLocation) =>
  `--source ${quote(await nameForDebugger(session, file))} --line ${line}`;

/** An instruction's are those of its function. */
export async function placeArguments(session: Session, place: Place): Promise<string> {
  if (place.kind === 'line') return lineArguments(session, place);
  return place.kind === 'function' ? `-- ${quote(place.name)}` : `--qualified --function ${quote(place.function)}`;
}

export async function instructionAt(session: Session, address: string): Promise<InstructionPlace | undefined> {
  const { output } = await session.send(consoleCommand(`info symbol ${address}`));
  const [, name, offset = 0, section = ''] = /^(.+?)(?: \+ (\d+))? in section (\S+)/.exec(output) ?? [];
  // Device code keeps a section for each function; the host's linker merges them.
  const gpu = section.startsWith('.text.');
  return name ? { kind: 'instruction', function: name, offset: Number(offset), gpu } : undefined;
}

export function explainCondition(error: unknown): never {
  if (!(error instanceof MiError)) throw error;
  throw new WarplensError(
    'bad-input',
    `The condition is not valid there: ${error.message}`,
    'Use names that are in scope at the breakpoint.',
  );
}
