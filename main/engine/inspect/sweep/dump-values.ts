import type { SweepUpdate } from '../../../../protocol/sweep';
import type { DumpTarget } from '../../../../protocol/target';
import { DeviceCode } from '../../backends/dump/cubin/device-code';
import { ignoreDamage } from '../../backends/dump/file';
import { warpsOfDump } from '../../backends/dump/lane-groups';
import { readDump } from '../../backends/dump/read-dump';
import { openDumpFile } from '../../control/targets/dump-file';
import type { Engine } from '../../engine';
import type { Host } from '../../hosts/host';
import { pathResolver } from '../../hosts/paths';
import { readAtOnce } from './at-once';
import { extentOf, unreadIn } from './extent';

/**
 * Each expression in every thread of a dump, without cuda-gdb, which takes seconds to open a full GPU's. Undefined
 * where it takes cuda-gdb after all.
 */
export async function valuesOfDump(
  engine: Engine,
  target: DumpTarget,
  expressions: string[],
): Promise<Required<SweepUpdate>[] | undefined> {
  if (target.connection || target.setup) return undefined;
  const read = async (host: Host) => {
    const state = await readDump(await openDumpFile(host, (await pathResolver(host))(target.path)));
    const bulk = { state, code: new DeviceCode(state.modules) };
    const extent = extentOf(warpsOfDump(state, () => '').warps, 'all');
    const sweeps = [];
    for (const expression of expressions) {
      const { readings } = await readAtOnce(host, bulk, extent, { expression });
      if (readings.length === 0 || unreadIn(extent, readings).length > 0) return undefined;
      sweeps.push({ outline: extent.outline, readings });
    }
    return sweeps;
  };
  return engine.withHost(undefined, read).catch(ignoreDamage);
}
