import { viewOf } from './format';
import type { Graph, NodeState } from './graph-log';
import { decodeLaunch, type LaunchRecord, type Trace } from './trace';

/** One kernel that a call started. */
export interface KernelRun {
  /** The launch, or the replay of the graph. */
  call: number;
  /** A node has its replay's number and device. */
  launch: LaunchRecord;
  /** `index` counts a graph's kernel nodes from 0. `origin` is the call that captured it, added it or last set it. */
  node?: { index: number; origin?: number };
  /** How many runs it stands for, if not one. */
  times?: number;
}

const executableOf = (launch: LaunchRecord | undefined) =>
  launch?.graph && launch.parameters.length >= 8 ? Number(viewOf(launch.parameters).getBigUint64(0, true)) : undefined;

/** What a replay ran. Undefined for another call, and where the log does not tell. */
export function graphOf(trace: Trace, call: number, launch = trace.launchOf(call)): Graph | undefined {
  const executable = executableOf(launch);
  return executable === undefined || trace.droppedEssentials > 0 ? undefined : trace.graphs.at(executable, call);
}

/** Two threads that capture into one stream can have their nodes mistaken for each other's. */
function originOf(trace: Trace, { origin, kernel }: NodeState): number | undefined {
  const launched = trace.launchKernel.at(origin ?? -1) - 1;
  return launched > 0 && trace.kernels.get(launched)?.symbol !== trace.kernels.get(kernel)?.symbol ? undefined : origin;
}

const nodeRun = (trace: Trace, call: number, replay: LaunchRecord, node: NodeState): KernelRun => ({
  call,
  launch: { ...decodeLaunch(trace.records.at(node.at), replay.number), device: replay.device },
  node: { index: node.index, origin: originOf(trace, node) },
});

/** A launch's one kernel, or those of a replay from `from` to `to`. */
export function kernelRuns(trace: Trace, call: number, from?: number, to?: number): KernelRun[] {
  const launch = trace.launchOf(call);
  if (!launch?.graph) return launch ? [{ call, launch }] : [];
  return (graphOf(trace, call, launch)?.nodes.slice(from, to) ?? []).map((node) => nodeRun(trace, call, launch, node));
}

interface Repeats {
  first: number;
  last: number;
  count: number;
}

/** By site, and then by what was repeated. */
type Tally<What> = Map<number, Map<What, Repeats>>;

function tally<What>(all: Tally<What>, site: number, what: What, { first, last, count }: Repeats): void {
  const ofSite = all.get(site) ?? new Map<What, Repeats>();
  const known = ofSite.get(what);
  if (!known) all.set(site, ofSite.set(what, { first, last, count }));
  else {
    known.last = Math.max(known.last, last);
    known.count += count;
  }
}

/**
 * The known kernels of the replays among `calls`, which are in order. A thousand replays of a large graph have millions,
 * so of those from one site that run a node unchanged, the first stands for all but the last.
 */
export function replayedRuns(trace: Trace, calls: number[]): KernelRun[] {
  const [graphs, nodes]: [Tally<number>, Tally<NodeState>] = [new Map(), new Map()];
  for (const call of calls) {
    const id = graphOf(trace, call)?.id;
    if (id !== undefined) tally(graphs, trace.site.at(call), id, { first: call, last: call, count: 1 });
  }
  for (const [site, ofSite] of graphs)
    for (const repeats of ofSite.values())
      for (const node of graphOf(trace, repeats.first)?.nodes ?? []) tally(nodes, site, node, repeats);
  return [...nodes.values()].flatMap((ofSite) =>
    [...ofSite].flatMap(([node, { first, last, count }]) =>
      [...new Set([first, last])].flatMap((call) => {
        const replay = trace.launchOf(call);
        return replay ? { ...nodeRun(trace, call, replay, node), times: call === last ? 1 : count - 1 } : [];
      }),
    ),
  );
}
