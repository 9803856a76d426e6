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
}

/** What a replay ran. Undefined for another call, and where the log does not tell. */
export function graphOf(trace: Trace, call: number, launch = trace.launchOf(call)): Graph | undefined {
  if (!launch?.graph || launch.parameters.length < 8 || trace.droppedEssentials > 0) return undefined;
  return trace.graphs.at(Number(viewOf(launch.parameters).getBigUint64(0, true)), call);
}

/** Two threads that capture into one stream can have their nodes mistaken for each other's. */
function originOf(trace: Trace, { origin, kernel }: NodeState): number | undefined {
  const launched = trace.launchKernel.at(origin ?? -1) - 1;
  return launched > 0 && trace.kernels.get(launched)?.symbol !== trace.kernels.get(kernel)?.symbol ? undefined : origin;
}

/** A launch's one kernel, or those of a replay from `from` to `to`. */
export function kernelRuns(trace: Trace, call: number, from?: number, to?: number): KernelRun[] {
  const launch = trace.launchOf(call);
  if (!launch?.graph) return launch ? [{ call, launch }] : [];
  return (graphOf(trace, call, launch)?.nodes.slice(from, to) ?? []).map((node) => ({
    call,
    launch: { ...decodeLaunch(trace.records.at(node.at), launch.number), device: launch.device },
    node: { index: node.index, origin: originOf(trace, node) },
  }));
}
