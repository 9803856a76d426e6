import { evaluateCommand } from '../../../../gdbmi/commands';
import { text } from '../../../../gdbmi/records';
import { type Dim3, volume } from '../../../../protocol/coordinates';
import type { ResidentThreads } from '../../../../protocol/resident-threads';
import { attached } from '../../attached';
import type { Stop } from '../../control/stop';
import { groupByLine } from './group-by-line';
import { type LocatedLanes, markBarriers, markFaults, withOwnCallers } from './locate';
import { inSlices } from './slices';
import { fieldsOf, sampleStacks, tryVisit } from './stacks';
import { type LaneGroup, leaderOf, listAllWarps, listResidents } from './warps';

const BULK = { priority: 'bulk' } as const;
/** A first look is worth painting only if the final resident takes longer than this to follow it. */
const FIRST_LOOK_MS = 20;

type Watcher = (provisional: ResidentThreads) => void;
const progressOf = attached<Stop, { latest?: ResidentThreads; watchers: Set<Watcher> }>(() => ({
  watchers: new Set(),
}));

/**
 * Every resident thread of a stop, grouped by line. It is taken once for each stop, in slices, and is empty where no
 * kernel runs. Call it outside any transaction.
 */
export function findResidentThreads(stop: Stop, onFirstLook?: Watcher): Promise<ResidentThreads> {
  const { latest, watchers } = progressOf(stop);
  if (latest) onFirstLook?.(latest);
  if (onFirstLook) watchers.add(onFirstLook);
  return stop.cached('threads.resident', () => count(stop)).finally(() => onFirstLook && watchers.delete(onFirstLook));
}

async function count(stop: Stop): Promise<ResidentThreads> {
  const { devices } = await listResidents(stop);
  const warps = await listAllWarps(stop);
  const groups = warps.flatMap((warp) => warp.groups);
  const sampleOf = await sampleStacks(stop, groups, BULK);
  await readClusters(stop, groups);
  let located: LocatedLanes[] = groups.map((group) => ({ group, stack: sampleOf(group).stack }));

  const progress = progressOf(stop);
  let timer: NodeJS.Timeout | undefined;
  const offerLook = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (progress.watchers.size === 0) return;
      progress.latest = { ...groupByLine(devices, warps, located), provisional: true };
      for (const watcher of progress.watchers) watcher(progress.latest);
    }, FIRST_LOOK_MS);
  };
  try {
    offerLook();
    located = await withOwnCallers(stop, located);
    await markFaults(stop, located);
    const caveat = await markBarriers(stop, located, offerLook);
    return { ...groupByLine(devices, warps, located), ...(caveat && { caveat }) };
  } finally {
    clearTimeout(timer);
    progress.latest = undefined;
  }
}

/** `-cuda-info-clusters` came only with 13.0, but the built-in variable is older. It is 0 without clusters. */
async function readClusters(stop: Stop, groups: LaneGroup[]): Promise<void> {
  const samples = new Map(groups.map((group) => [group.warp.kernel, group]));
  await inSlices(
    stop,
    [...samples],
    async (tx, [kernel, group]) => {
      const replies = await tryVisit(tx, leaderOf(group), [evaluateCommand('clusterDim')]);
      const [, x, y, z] =
        /^\{x = (\d+), y = (\d+), z = (\d+)\}$/.exec(text(fieldsOf(replies?.[0]), 'value') ?? '') ?? [];
      const cluster: Dim3 = [Number(x), Number(y), Number(z)];
      if (volume(cluster) > 1) kernel.cluster = cluster;
    },
    BULK,
  );
}
