import { type Census, cellOfThread, LANE_STATES, threadCensus } from '../../../protocol/census';
import { formatLocation, type GpuThread, type SourceLocation } from '../../../protocol/coordinates';
import { IDLE_MS, useQuery } from '../../core/query';

/** The engine takes one census for each stop in any case, so this costs cuda-gdb nothing. */
export function useFinalCensus(stop: number | undefined): Census | undefined {
  const { data, stale } = useQuery(threadCensus, stop === undefined ? undefined : { stop }, { delayMs: IDLE_MS });
  return stale ? undefined : data;
}

interface Standing {
  place: string;
  doing?: 'at a barrier' | 'faulted';
  /** Why `place` is not the line of the next instruction, which the stack shows. */
  why?: string;
}

/** Where a thread is, as the map and By Line have it. Until the census is there, its next instruction must do. */
export function standingOf(
  census: Census | undefined,
  thread: GpuThread | undefined,
  next: { address: string; location: SourceLocation | undefined },
): Standing {
  const nextPlace = next.location ? formatLocation(next.location) : next.address;
  const cell = (census && thread && cellOfThread(census, thread)) ?? -1;
  const { file, line } = census?.groups[census.groupOf[cell] ?? -1] ?? {};
  const state = LANE_STATES[census?.stateOf[cell] ?? 0];
  const place = file && line ? formatLocation({ file, line }) : nextPlace;
  const doing = state === 'waiting' ? 'at a barrier' : state === 'faulted' ? 'faulted' : undefined;
  if (place === nextPlace) return { place, doing };
  const cause = doing === 'at a barrier' ? 'Waits at the barrier at' : doing ? 'Faulted at' : 'In a call from';
  return { place, doing, why: `${cause} ${place}. The stack shows its next instruction, which is at ${nextPlace}.` };
}
