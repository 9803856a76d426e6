import { parsePlace } from '../../../../common/breakpoint-text';
import { consoleCommand } from '../../../../gdbmi/commands';
import { quote } from '../../../../gdbmi/quote';
import { integer, type MiTuple, text, tuple, tuples } from '../../../../gdbmi/records';
import { address, decodeFrame } from '../../../../gdbmi/replies';
import type { BoundLocation, Breakpoint, Place } from '../../../../protocol/breakpoints';
import { WarplensError } from '../../../../protocol/errors';
import { type Connection, ignoreRefusal, isRefusal } from './connection';

/** What cuda-gdb says of one breakpoint. */
export interface BreakpointReport {
  number: string;
  enabled: boolean;
  temporary: boolean;
  condition?: string;
  hits: number;
  /** How many more hits it lets pass. */
  ignore: number;
  locations: ReportedLocation[];
  place: Breakpoint['place'];
}

export interface ReportedLocation extends BoundLocation {
  /** `rejected`: the condition makes no sense here, so cuda-gdb has turned this location off. */
  use: 'on' | 'off' | 'rejected';
}

/** Where no program has code. While a module loads, its locations are offsets for a moment. */
const LOWEST_ADDRESS = 0x10000;

export function decodeReport(fields: MiTuple, started: boolean): BreakpointReport {
  const several = tuples(fields, 'locations');
  const locations = (several.length > 0 ? several : [{ ...fields, enabled: 'y' }])
    .filter((location) => Number(address(location, 'addr')) >= (started ? LOWEST_ADDRESS : 0))
    .map((location): ReportedLocation => {
      const { level: _, ...where } = decodeFrame(location);
      const enabled = text(location, 'enabled');
      return { ...where, use: enabled === 'y' ? 'on' : enabled === 'n' ? 'off' : 'rejected' };
    });
  return {
    number: text(fields, 'number') ?? '',
    enabled: text(fields, 'enabled') !== 'n',
    temporary: text(fields, 'disp') === 'del',
    condition: text(fields, 'cond'),
    hits: integer(fields, 'times') ?? 0,
    ignore: integer(fields, 'ignore') ?? 0,
    locations,
    place: placeOf(fields, locations),
  };
}

function placeOf(fields: MiTuple, locations: BoundLocation[]): Breakpoint['place'] {
  const type = text(fields, 'type');
  const typed = text(fields, 'original-location') ?? '';
  const plain = type === 'breakpoint' && !text(fields, 'thread');
  if (!plain || typed.startsWith('*')) return { kind: 'other', text: `${type} ${text(fields, 'what') ?? typed}` };
  const place = parsePlace(
    typed
      .replace(/^-qualified /, '')
      .replace(/^-source (.*) -(?:line|function) /, '$1:')
      .replace(/^-function /, ''),
  );
  const [file, ...otherFiles] = new Set(locations.map((location) => location.file));
  return place.kind === 'line' && file && otherFiles.length === 0 ? { ...place, file } : place;
}

/** A line's file is as cuda-gdb names it. An instruction stands for its function. */
export type DebuggerPlace = Place | { kind: 'address'; address: string };

function placeArguments(place: DebuggerPlace): string {
  if (place.kind === 'address') return `*${place.address}`;
  // Explicit, since a name with a space, a colon or a quote cannot be part of a linespec.
  if (place.kind === 'line') return `--source ${quote(place.file)} --line ${place.line}`;
  return place.kind === 'function' ? `-- ${quote(place.name)}` : `--qualified --function ${quote(place.function)}`;
}

/** cuda-gdb announces no change that these functions make, so they return what it then says of the breakpoint. */
interface BreakpointConnection extends Connection {
  readonly hasHadProcess: boolean;
}

/**
 * Give a condition only where there is no location yet. Up to 13.1, cuda-gdb silently drops a kernel's breakpoint that
 * comes with one; but it disables a pending one that got it afterwards, as soon as it looks for its code in vain.
 */
export async function insertBreakpoint(
  gdb: BreakpointConnection,
  place: DebuggerPlace,
  condition = '',
): Promise<BreakpointReport | undefined> {
  const command = `-break-insert -f ${condition && `-c ${quote(condition)} `}${placeArguments(place)}`;
  const inserted = tuple((await gdb.send(command)).fields, 'bkpt');
  return inserted && decodeReport(inserted, gdb.hasHadProcess);
}

export interface BreakpointChanges {
  /** Empty for none. */
  condition?: string;
  /** Takes a condition that is valid at none of its locations. */
  force?: boolean;
  ignore?: number;
  enabled?: boolean;
}

export async function changeBreakpoint(
  gdb: BreakpointConnection,
  number: string,
  { condition, force, ignore, enabled }: BreakpointChanges,
): Promise<BreakpointReport> {
  if (condition !== undefined) {
    await gdb.send(`-break-condition ${force ? '--force ' : ''}${number} ${quote(condition)}`).catch((error) => {
      if (!isRefusal(error)) throw error;
      const remedy = 'Use names that are in scope at the breakpoint.';
      throw new WarplensError('bad-input', `The condition is not valid there: ${error.message}`, remedy);
    });
  }
  const commands = [
    ...(ignore === undefined ? [] : [`-break-after ${number} ${ignore}`]),
    ...(enabled === undefined ? [] : [`-break-${enabled ? 'enable' : 'disable'} ${number}`]),
    `-break-info ${number}`,
  ];
  const replies = await Promise.all(commands.map(gdb.send));
  return decodeReport(tuples(tuple(replies.at(-1)?.fields, 'BreakpointTable'), 'body')[0] ?? {}, gdb.hasHadProcess);
}

export async function deleteBreakpoint(gdb: Connection, number: string): Promise<void> {
  await gdb.send(`-break-delete ${number}`).catch(ignoreRefusal);
}

export async function instructionAt(
  gdb: Connection,
  address: string,
): Promise<Extract<Place, { kind: 'instruction' }> | undefined> {
  const { output } = await gdb.send(consoleCommand(`info symbol ${address}`));
  const [, name, offset = 0, section = ''] = /^(.+?)(?: \+ (\d+))? in section (\S+)/.exec(output) ?? [];
  // Device code keeps a section for each function; the host's linker merges them.
  const gpu = section.startsWith('.text.');
  return name ? { kind: 'instruction', function: name, offset: Number(offset), gpu } : undefined;
}

/** The breakpoint whose condition is not valid in the code that has just been loaded, if that is what a log line says. */
export const rejectedCondition = (log: string) =>
  /^Error in re-setting breakpoint (\d+): (?!No source file|No line|Function )/.exec(log)?.[1];

/** The condition that could not be tested, if that is what the log says. Its cause comes in the lines that follow. */
export function untestedCondition(log: string): { breakpoint?: string; cause: string } | undefined {
  const match = /^Error in testing (?:condition for breakpoint|breakpoint condition) ?(\d*)[^:]*:\s*(.*)/s.exec(log);
  return match ? { breakpoint: match[1] || undefined, cause: (match[2] ?? '').trim() } : undefined;
}
