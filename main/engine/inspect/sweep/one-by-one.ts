import { shortenText } from '../../../../common/shorten';
import type { Readings } from '../../../../protocol/sweep';
import type { Value } from '../../../../protocol/values';
import type { ExclusiveTransaction, TransactionOptions } from '../../backends/cuda-gdb/connection';
import { readLanes } from '../../backends/cuda-gdb/lane-values';
import { mirrorEndsFor, readingEnds } from '../../backends/cuda-gdb/memory/allocation-ends';
import { refusedByDriverAt } from '../../backends/cuda-gdb/values/printed-values';
import { readStack } from '../../backends/cuda-gdb/warp-tables';
import type { Stop } from '../../control/stop';
import { type LaneGroup, leaderOf } from '../../model/lane-groups';
import { inSlices } from '../threads/slices';
import { type Sample, sampleStacks } from '../threads/stacks';
import type { Extent } from './extent';
import type { Plan, Planner } from './planner';

/** Planned together. Few enough that the first values come at once, even if each stands somewhere else. */
const GROUPS_PER_ROUND = 256;
/** All texts of one sweep together. An array prints as a kilobyte or more, and a GPU has 270,000 threads. */
const MAX_TEXT_CHARS = 32 * 2 ** 20;

export interface DebuggerSweep {
  stop: Stop;
  extent: Extent;
  planner: Planner;
  /** Whether cuda-gdb has the lane script. */
  scripted: Promise<boolean>;
  options: TransactionOptions;
  /** The thread in whose scope the user wrote the expression. */
  own?: Sample;
  deliver(readings: Readings): void;
}

/** Has cuda-gdb evaluate the expression in each of these lanes, in this order. */
export async function readOneByOne(sweep: DebuggerSweep, all: LaneGroup[]): Promise<void> {
  const { stop, planner, options, own } = sweep;
  for (let from = 0; from < all.length; from += GROUPS_PER_ROUND) {
    // Each lane is first taken to have the callers of another at its instruction; one that has not gets a plan of its own.
    const groups = all.slice(from, from + GROUPS_PER_ROUND);
    const sampleOf = await sampleStacks(stop, groups, options, own);
    const strays = await follow(sweep, groups, (group) => planner.plan(sampleOf(group)));
    const stacks = new Map(
      await inSlices(
        stop,
        strays,
        async (tx, group) => [group, await readStack(tx, leaderOf(group))] as const,
        options,
      ),
    );
    await follow(sweep, strays, async (group) => ({
      ...(await planner.plan({ thread: leaderOf(group), stack: stacks.get(group) ?? [] })),
      callers: [],
    }));
  }
}

/** Delivers what the plans give, and returns the lanes that they do not fit. */
async function follow(
  { stop, extent, scripted, options, deliver }: DebuggerSweep,
  groups: LaneGroup[],
  planOf: (group: LaneGroup) => Promise<Plan>,
): Promise<LaneGroup[]> {
  const jobs = await Promise.all(
    groups.map(async (group) => {
      const plan = await planOf(group);
      return { group, plan, check: 'level' in plan.read ? await plan.read.checkFor(leaderOf(group)) : undefined };
    }),
  );
  const toRead = jobs.filter(({ group, plan: { read, callers } }) => {
    if ('level' in read || callers.length > 0) return true;
    deliver({ cells: extent.cellsOf([group]), instead: read.instead });
    return false;
  });
  const hasScript = await scripted;
  const maxChars = MAX_TEXT_CHARS / extent.outline.total;
  /** Held back, since they may be in the end of an allocation, which can be had another way. */
  let refused: { job: (typeof jobs)[number]; readings: Readings & { values: Value[] } }[] = [];
  const read = async (tx: ExclusiveTransaction, job: (typeof jobs)[number]) => {
    const { group, plan, check } = job;
    const found = await readLanes(tx, group, plan, hasScript);
    const values = found.flatMap((value) => (value ? shortened(doubted(check?.(value) ?? value, plan), maxChars) : []));
    const cells = extent.cellsOf([{ ...group, lanes: group.lanes.filter((_, at) => found[at]) }]);
    const readings = { cells, values, function: plan.function };
    if (values.some(refusedByDriverAt)) refused.push({ job, readings });
    else deliver(readings);
    return group.lanes.filter((_, at) => !found[at]).map((lane) => ({ ...group, lanes: [lane] }));
  };
  const strays = (await inSlices(stop, toRead, read, options)).flat();
  const valuesOf = (held: typeof refused) => held.flatMap(({ readings }) => readings.values);
  const readAgain = async () => {
    const again = refused.map(({ job }) => job);
    refused = [];
    await inSlices(stop, again, read, options);
    return refused;
  };
  if (await mirrorEndsFor(stop, valuesOf(refused))) await readingEnds(stop, readAgain, valuesOf);
  for (const { readings } of refused) deliver(readings);
  return strays;
}

function doubted(value: Value, { doubtOfZero }: Plan): Value {
  if (value.state !== 'available') return value;
  const reason = value.text === '0' && doubtOfZero;
  return reason ? { state: 'unreliable', text: value.text, reason } : value;
}

const shortened = (value: Value, maxChars: number): Value =>
  'text' in value && value.text.length > maxChars ? { ...value, text: shortenText(value.text, maxChars) } : value;
