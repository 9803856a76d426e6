import { evaluateCommand } from '../../../../gdbmi/commands';
import { text } from '../../../../gdbmi/records';
import type { Census } from '../../../../protocol/census';
import { type Dim3, volume } from '../../../../protocol/coordinates';
import { attached } from '../../attached';
import type { Stop } from '../../control/stop';
import { inSlices } from './slices';
import { fieldsOf, sampleStacks, tryVisit } from './stacks';
import { markBarriers, markFaults, type Standing, withOwnCallers } from './standing';
import { tally } from './tally';
import { leaderOf, listAllWarps, listResidents, type Party } from './warps';

const BULK = { priority: 'bulk' } as const;
/** A first look is worth painting only if the final census takes longer than this to follow it. */
const FIRST_LOOK_MS = 20;

type Watcher = (provisional: Census) => void;
const progressOf = attached<Stop, { latest?: Census; watchers: Set<Watcher> }>(() => ({ watchers: new Set() }));

/**
 * Every resident thread of a stop, grouped by line. It is taken once for each stop, in slices, and is empty where no
 * kernel runs. Call it outside any transaction.
 */
export function takeCensus(stop: Stop, onFirstLook?: Watcher): Promise<Census> {
  const { latest, watchers } = progressOf(stop);
  if (latest) onFirstLook?.(latest);
  if (onFirstLook) watchers.add(onFirstLook);
  return stop.cached('threads.census', () => count(stop)).finally(() => onFirstLook && watchers.delete(onFirstLook));
}

async function count(stop: Stop): Promise<Census> {
  const { devices } = await listResidents(stop);
  const warps = await listAllWarps(stop);
  const parties = warps.flatMap((warp) => warp.parties);
  const sampleOf = await sampleStacks(stop, parties, BULK);
  await readClusters(stop, parties);
  let standings: Standing[] = parties.map((party) => ({ party, stack: sampleOf(party).stack }));

  const progress = progressOf(stop);
  let timer: NodeJS.Timeout | undefined;
  const offerLook = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (progress.watchers.size === 0) return;
      progress.latest = { ...tally(devices, warps, standings), provisional: true };
      for (const watcher of progress.watchers) watcher(progress.latest);
    }, FIRST_LOOK_MS);
  };
  try {
    offerLook();
    standings = await withOwnCallers(stop, standings);
    await markFaults(stop, standings);
    const caveat = await markBarriers(stop, standings, offerLook);
    return { ...tally(devices, warps, standings), ...(caveat && { caveat }) };
  } finally {
    clearTimeout(timer);
    progress.latest = undefined;
  }
}

/** `-cuda-info-clusters` came only with 13.0, but the built-in variable is older. It is 0 without clusters. */
async function readClusters(stop: Stop, parties: Party[]): Promise<void> {
  const samples = new Map(parties.map((party) => [party.warp.kernel, party]));
  await inSlices(
    stop,
    [...samples],
    async (tx, [kernel, party]) => {
      const replies = await tryVisit(tx, leaderOf(party), [evaluateCommand('clusterDim')]);
      const [, x, y, z] =
        /^\{x = (\d+), y = (\d+), z = (\d+)\}$/.exec(text(fieldsOf(replies?.[0]), 'value') ?? '') ?? [];
      const cluster: Dim3 = [Number(x), Number(y), Number(z)];
      if (volume(cluster) > 1) kernel.cluster = cluster;
    },
    BULK,
  );
}
