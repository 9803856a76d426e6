import { parsePlace } from '../../../../common/breakpoint-text';
import { integer, type MiTuple, text, tuples } from '../../../../gdbmi/records';
import { address, decodeFrame } from '../../../../gdbmi/replies';
import type { BoundLocation, Breakpoint } from '../../../../protocol/breakpoints';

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
