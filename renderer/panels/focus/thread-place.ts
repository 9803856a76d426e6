import { formatLocation } from '../../../common/paths';
import { cellOfThread } from '../../../common/thread-layout';
import { formatWait } from '../../../common/thread-ranges';
import type { GpuThread, SourceLocation } from '../../../protocol/coordinates';
import { LANE_STATES, type ResidentThreads, residentThreads } from '../../../protocol/resident-threads';
import { IDLE_MS, useQuery } from '../../core/query';

/** The engine lists the threads of each stop in any case, so this costs cuda-gdb nothing. */
export function useFinalResidentThreads(stop: number | undefined): ResidentThreads | undefined {
  const { data, stale } = useQuery(residentThreads, stop === undefined ? undefined : { stop }, { delayMs: IDLE_MS });
  return stale ? undefined : data;
}

interface ThreadPlace {
  place: string;
  doing?: string;
  /** Why `place` is not the line of the next instruction, which the stack shows. */
  why?: string;
}

/** Where a thread is, as the map and By Line have it. Until they are listed, its next instruction must do. */
export function placeOfThread(
  resident: ResidentThreads | undefined,
  thread: GpuThread | undefined,
  next: { address: string; location: SourceLocation | undefined },
): ThreadPlace {
  const nextPlace = next.location ? formatLocation(next.location) : next.address;
  const cell = (resident && thread && cellOfThread(resident, thread)) ?? -1;
  const group = resident?.groups[resident.groupOf[cell] ?? -1];
  const { file, line } = group ?? {};
  const state = LANE_STATES[resident?.stateOf[cell] ?? 0];
  const place = file && line ? formatLocation({ file, line }) : nextPlace;
  const doing = group?.waiting ? formatWait(group.waiting) : state === 'faulted' ? 'faulted' : undefined;
  if (place === nextPlace || group?.waiting) return { place, doing };
  const cause = state === 'faulted' ? 'Faulted at' : 'In a call from';
  return { place, doing, why: `${cause} ${place}. The stack shows its next instruction, which is at ${nextPlace}.` };
}
