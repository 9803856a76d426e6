import type { Collective } from '../../../protocol/collectives';
import { UNKNOWN } from './format';
import { placeOf } from './sites';
import type { Trace } from './trace';

/** By `ncclDataType_t`. */
const DTYPES = [
  ...['int8', 'uint8', 'int32', 'uint32', 'int64', 'uint64', 'float16', 'float32', 'float64', 'bfloat16'],
  ...['float8_e4m3', 'float8_e5m2'],
];

/** For each communicator that is not destroyed, the latest last. None if the log may have missed some. */
export function lastCollectives(trace: Trace): Collective[] {
  if (trace.droppedEssentials > 0 || trace.damagedAt !== undefined) return [];
  return [...trace.collectiveAt.values()]
    .sort((a, b) => a - b)
    .flatMap((at) => {
      const record = trace.records.at(at);
      const known = (offset: number) => (record.u32(offset) === UNKNOWN ? undefined : record.u32(offset));
      const [name, group, datatype, count] = [trace.text(record.u32(40)), record.u64(16), known(44), record.count(32)];
      if (/^ncclComm(Destroy|Abort)$/.test(name)) return [];
      return {
        name,
        group: group ? group.toString(16).padStart(16, '0') : undefined,
        sequence: record.count(24),
        ...(datatype !== undefined && Number.isSafeInteger(count) && { count, dtype: DTYPES[datatype] }),
        root: known(48),
        peer: known(52),
        groupRank: known(56),
        groupSize: known(60),
        location: placeOf(trace, record.u32(12)).location,
      };
    });
}
