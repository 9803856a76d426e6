import { isDeepStrictEqual } from 'node:util';
import { group as groupBy } from 'd3-array';
import type { FindingLaunch, HostSite, StackLine } from '../../../protocol/findings';
import type { Argument } from '../../../protocol/trace';
import { runArguments } from './describe-graph';
import { UNKNOWN } from './format';
import type { KernelRun } from './graphs';
import { placeOf, stackLine, stackOf } from './sites';
import type { Trace } from './trace';

const MAX_ALTERNATIVES = 8;
const DIFFERENT: StackLine = { function: '(frames that differ between the launches)' };

/** A backward pass runs in a thread of its own, so its stack goes on with that of the call that it is for. */
function stackAt(trace: Trace, site: number): StackLine[] {
  const framesOf = (of: number) => stackOf(trace, of).map(stackLine);
  const pass = trace.backwardSites.get(site);
  if (!pass) return framesOf(site);
  const forward = framesOf(pass.forward);
  if (forward.some(({ user }) => user)) return [...framesOf(site), { function: '(the backward pass of)' }, ...forward];
  const backward = framesOf(site).some(({ python }) => python) ? [] : framesOf(pass.backward);
  return [...framesOf(site), ...(backward.length > 0 ? [{ function: '(a backward pass begun by)' }] : []), ...backward];
}

function autogradOf(trace: Trace, runs: KernelRun[]): FindingLaunch['autograd'] {
  const passes = runs.map(({ call, node }) => trace.backwardSites.get(trace.site.at(node?.origin ?? call)));
  if (passes.includes(undefined)) return undefined;
  const shared = (part: 'forward' | 'backward') => {
    const [first, ...others] = passes.map((pass) => placeOf(trace, pass?.[part] ?? 0).location);
    return others.every((other) => isDeepStrictEqual(other, first)) ? first : undefined;
  };
  return { forward: shared('forward'), backward: shared('backward') };
}

/** The frames at both ends that all these stacks have. */
function sharedFrames([first = [], ...others]: StackLine[][]): StackLine[] {
  const shortest = others.reduce((least, { length }) => Math.min(least, length), first.length);
  const agree = (at: number) => others.every((stack) => isDeepStrictEqual(stack.at(at), first.at(at)));
  let [inner, outer] = [0, 0];
  while (inner < shortest && agree(inner)) inner++;
  if (inner === first.length && others.every(({ length }) => length === inner)) return first;
  while (inner + outer < shortest && agree(-1 - outer)) outer++;
  return [...first.slice(0, inner), DIFFERENT, ...first.slice(first.length - outer)];
}

type Counted = Pick<KernelRun, 'call' | 'times'>;
const countOf = (runs: Counted[]) => runs.reduce((count, { times = 1 }) => count + times, 0);

/** For each line of the user's that made some of these calls, in their order. */
function linesOf(trace: Trace, calls: Counted[]): (HostSite & { count: number })[] {
  const locationOf = (site: number) => placeOf(trace, site).location;
  const bySite = groupBy(calls, ({ call }) => trace.site.at(call));
  const byLine = groupBy(bySite.keys(), (site) => JSON.stringify(locationOf(site)));
  return [...byLine.values()].map((sites) => ({
    location: locationOf(sites[0] ?? 0),
    stack: sharedFrames(sites.map((site) => stackAt(trace, site))),
    count: countOf(sites.flatMap((site) => bySite.get(site) ?? [])),
  }));
}

const onlyLine = ([line, ...others]: HostSite[]): HostSite | undefined =>
  line && others.length === 0 ? { location: line.location, stack: line.stack } : undefined;

/** Equal pointers at the first launch and the last can be into different allocations. */
function sharedArguments(trace: Trace, runs: KernelRun[], first: KernelRun): Argument[] {
  const isAlike = ({ launch }: KernelRun) =>
    launch.kernel === first.launch.kernel && Buffer.compare(launch.parameters, first.launch.parameters) === 0;
  if (first.launch.graph || !runs.every(isAlike)) return [];
  const latest = runArguments(trace, runs.at(-1) ?? first);
  return runArguments(trace, first).map((argument, at) =>
    isDeepStrictEqual(argument.pointers, latest[at]?.pointers) ? argument : { ...argument, pointers: undefined },
  );
}

/** What is true of a launch, whichever of these it was. They are in the order of the run. */
export function launchAmong(trace: Trace, runs: KernelRun[]): FindingLaunch | undefined {
  const [first] = runs;
  if (!first) return undefined;
  const lines = linesOf(trace, runs);
  const origins = runs.flatMap(({ node }) => (node?.origin === undefined ? [] : { call: node.origin }));
  const capture = origins.length === runs.length ? onlyLine(linesOf(trace, origins)) : undefined;
  const autograd = autogradOf(trace, runs);
  const isOneCall = runs.every(({ call }) => call === first.call);
  return {
    ...(onlyLine(lines) ?? { stack: [], alternatives: lines.slice(0, MAX_ALTERNATIVES) }),
    arguments: sharedArguments(trace, runs, first),
    ...(isOneCall && { call: first.call }),
    ...(isOneCall && first.launch.number !== UNKNOWN && { number: first.launch.number }),
    ...(runs.length > 1 && { candidates: countOf(runs) }),
    ...(runs.every(({ node, launch }) => node || launch.graph) && { graph: true }),
    ...(first.node && runs.every(({ node }) => node?.index === first.node?.index) && { node: first.node.index }),
    ...(capture && { capture }),
    ...(autograd && { autograd }),
  };
}
