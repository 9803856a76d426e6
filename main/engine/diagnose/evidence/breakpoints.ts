import type { Entry } from '../../control/breakpoints/entry';
import type { BreakpointTable } from '../../control/breakpoints/table';
import type { Session } from '../../control/session';
import { namesakes } from '../../control/sources/names';
import { bareName } from '../../model/launch-stub';
import type { BuildEvidence } from '../rules/unhit/evidence';
import type { Setup } from './setup';

export const candidates = (table: BreakpointTable) =>
  table.entries.filter(({ place, options }) => options.enabled && place.kind !== 'other');

/** cuda-gdb turns off the host location that stands in for a kernel. */
const standIn = ({ report }: Entry) => report?.locations.find(({ use }) => use === 'off');

export function inDeviceCode(entry: Entry): boolean | undefined {
  const { place, code, report } = entry;
  if (code?.kind === 'device' || standIn(entry)) return true;
  if (place.kind !== 'line') return undefined;
  if (place.file.endsWith('.py')) return code && code.kind === 'other';
  if (code && report?.locations.length) return false;
  return /\.(c|cc|cpp|cxx)$/.test(place.file) || (code && place.file.endsWith('.cu')) ? false : undefined;
}

async function isInProgram(session: Session, entry: Entry): Promise<boolean> {
  if (entry.place.kind !== 'line') return standIn(entry) !== undefined;
  return (await namesakes(session, entry.place.file)).some(({ binary }) => !/\.so\b|\/cuda-dbg\//.test(binary));
}

export async function buildEvidence(
  session: Session,
  table: BreakpointTable,
  setup: Setup,
  entry: Entry,
): Promise<BuildEvidence> {
  const code = await setup.deviceCode();
  const inDevice = inDeviceCode(entry);
  const wantsGpu = inDevice !== false && (inDevice || code?.images.length);
  if (wantsGpu) await setup.examine();
  return {
    breakpoint: table.toBreakpoint(entry),
    inDeviceCode: inDevice,
    inProgram: await isInProgram(session, entry),
    code,
    gpus: wantsGpu ? (await setup.machine()).gpus : [],
    off: wantsGpu ? setup.off : undefined,
  };
}

/** The name of the kernel whose own line or entry the breakpoint is on. */
export function kernelOf(entry: Entry): string | undefined {
  const { place, code } = entry;
  if (place.kind === 'function') return standIn(entry) && bareName(place.name);
  return code?.kind === 'device' ? code.kernel : undefined;
}
