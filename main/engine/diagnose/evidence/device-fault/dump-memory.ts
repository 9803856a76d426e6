import type { Stop } from '../../../control/stop';
import { type DumpSection, readSections } from '../../../control/targets/dump-file';

const MEMORY_SECTIONS = [0x80000001, 0x80000002];

/** The global and managed memory that a dump holds: none in a light dump. Undefined for a live program. */
export function dumpMemory(stop: Stop): Promise<DumpSection[] | undefined> {
  const { host, driver, target } = stop.session;
  return stop.cached('faults: dump memory', async () => {
    const { file } = driver;
    if (target.kind !== 'dump' || !file) return undefined;
    const size = (await host.stat(file))?.size ?? 0;
    const isMemory = (type: number) => MEMORY_SECTIONS.includes(type);
    return (await readSections((at, length) => host.read(file, at, length), size, file, isMemory)).sections;
  });
}
