import type { Argument, GraphNode, ReplayedGraph } from '../../../protocol/trace';
import { memoize } from '../memoize';
import { kernelArguments } from './arguments';
import type { Graph } from './graph-log';
import { graphOf, type KernelRun, kernelRuns } from './graphs';
import { kernelOf, placeOf } from './sites';
import type { LaunchRecord, Trace } from './trace';

const NAMES_IN_SUMMARY = 4;

const kernelsIn = memoize((graph: Graph) => [...new Set(graph.nodes.map(({ kernel }) => kernel))]);

/** Each once, in the order of the nodes. */
export const kernelNamesOf = (trace: Trace, graph: Graph, most = Infinity): string[] => {
  const names = new Set<string>();
  for (const kernel of kernelsIn(graph)) if (names.add(kernelOf(trace, kernel).name).size === most) break;
  return [...names];
};

export function summariseGraph(trace: Trace, call: number, launch: LaunchRecord): ReplayedGraph | undefined {
  const graph = graphOf(trace, call, launch);
  if (!graph) return undefined;
  const names = kernelNamesOf(trace, graph, NAMES_IN_SUMMARY);
  return { id: graph.id, kernels: graph.nodes.length, names, ...(graph.partial && { partial: true }) };
}

function describeOrigin(trace: Trace, call: number): GraphNode['origin'] {
  const { role, name } = trace.functionOf(call);
  const how = role === 'launch' ? 'captured' : name.startsWith('cuGraphAdd') ? 'added' : 'set';
  return { call, how, ...placeOf(trace, trace.site.at(call)) };
}

/** A pointer to memory that is gone by the replay is named as it was when the node got it. */
export function runArguments(trace: Trace, { call, launch, node }: KernelRun): Argument[] {
  const atReplay = kernelArguments(trace, call, launch, node?.origin);
  const atOrigin = node?.origin === undefined ? [] : kernelArguments(trace, node.origin, launch);
  return atReplay.map((argument, at) => (argument.pointers ? argument : (atOrigin[at] ?? argument)));
}

/** The kernels of a replay. */
export const describeNodes = (trace: Trace, call: number, from?: number, to?: number): GraphNode[] =>
  kernelRuns(trace, call, from, to).flatMap((run) => {
    const { launch, node } = run;
    if (!node) return [];
    const { name, signature } = kernelOf(trace, launch.kernel);
    return {
      index: node.index,
      kernel: name,
      signature,
      grid: launch.grid,
      block: launch.block,
      dynamicSharedBytes: launch.shared,
      arguments: runArguments(trace, run),
      origin: node.origin === undefined ? undefined : describeOrigin(trace, node.origin),
    };
  });

/** The latest replay of each graph whose kernels are known, by the graph's id. */
export function latestReplays(trace: Trace): Map<number, number> {
  const replays = new Map<number, number>();
  for (let at = 0; at < trace.launches.length; at++) {
    const call = trace.launches.at(at);
    const graph = trace.launchKernel.at(call) === 1 ? graphOf(trace, call) : undefined;
    if (graph) replays.set(graph.id, call);
  }
  return replays;
}
