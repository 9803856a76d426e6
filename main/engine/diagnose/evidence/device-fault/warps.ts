import type { LaneRef } from '../../../../../protocol/coordinates';
import { BULK, type ExclusiveTransaction } from '../../../backends/cuda-gdb/connection';
import { type FaultedWarp, readWarp, warpKey } from '../../../backends/cuda-gdb/faulted-warp';
import type { Stop } from '../../../control/stop';
import { inSlices } from '../../../inspect/threads/slices';
import { threadSourceOf } from '../../../inspect/threads/source';
import { type LaneGroup, laneOf, leaderOf } from '../../../model/lane-groups';

/** Faulted warps that are looked at more closely. */
const MAX_WARPS = 96;

/** Asks the same of some lanes of a warp, pipelined. */
export const inLanes = <Result>(
  stop: Stop,
  { focus }: FaultedWarp,
  lanes: { lane: number }[],
  ask: (tx: ExclusiveTransaction, lane: LaneRef) => Promise<Result>,
) => inSlices(stop, lanes, (tx, { lane }) => ask(tx, laneOf(focus, lane)), BULK);

export const exceptionOf = ({ lanes }: FaultedWarp) => lanes.find(({ exception }) => exception)?.exception;

export const insideTrap = ({ frames }: FaultedWarp) => frames[0]?.function === '__trap';

/** Every warp that has faulted, `first` first, and how many more there are than were read. */
export async function findFaultedWarps(
  stop: Stop,
  first: FaultedWarp,
): Promise<{ warps: FaultedWarp[]; unread: number }> {
  const source = await threadSourceOf(stop);
  const exceptions = await source.exceptions();
  // A trap leaves no exception in the lanes, and past an inlined one stand the threads that skipped it too.
  const trapped = ({ active, pc }: LaneGroup) => active && insideTrap(first) && pc === first.frames[0]?.address;
  const others = source.warps
    .flatMap(({ groups }) => groups.find((group) => exceptions.has(group) || trapped(group)) ?? [])
    .filter((group) => warpKey(leaderOf(group)) !== warpKey(first.focus));
  // One warp for each instruction comes first, so that a rare fault is not lost among thousands of a common one.
  const samples = new Map(others.toReversed().map((group) => [group.pc, group]));
  const ordered = others.length > MAX_WARPS ? [...new Set([...samples.values(), ...others])] : others;
  const lanes = ordered.slice(0, MAX_WARPS).map(leaderOf);
  const read = (await inSlices(stop, lanes, readWarp, BULK)).filter((warp) => warp !== undefined);
  return { warps: [first, ...read], unread: others.length - lanes.length };
}
