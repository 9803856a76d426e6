import { group as groupBy } from 'd3-array';
import { linearIndex, volume } from '../../../../common/coordinates';
import { threadOfCell } from '../../../../common/thread-layout';
import { toSpans } from '../../../../common/thread-ranges';
import { WARP_SIZE } from '../../../../protocol/coordinates';
import {
  LANE_STATES,
  type LaneState,
  type LineGroup,
  type ResidentBlock,
  type ResidentThreads,
} from '../../../../protocol/resident-threads';
import { getOrCreate } from '../../memoize';
import { layOutThreads } from '../../model/lane-groups';
import { type LocatedLanes, placeOf } from './locate';
import type { ThreadSource } from './source';

/** Of one group. A paused kernel can have a different set of threads in each of thousands of blocks. */
const MAX_RANGES = 64;

function stateOf({ fault, wait, group }: LocatedLanes): LaneState {
  if (fault) return 'faulted';
  if (wait) return 'waiting';
  return group.active ? 'active' : 'divergent';
}

/** Sums up what is known of each group of lanes. */
export function groupByLine(
  { devices, warps }: ThreadSource,
  { located, caveat }: { located: LocatedLanes[]; caveat?: string },
): ResidentThreads {
  const { layout, firstCells } = layOutThreads(warps);
  const resident: ResidentThreads = {
    ...layout,
    devices,
    ...(caveat && { caveat }),
    total: 0,
    groups: [],
    groupOf: new Int32Array(layout.cells).fill(-1),
    stateOf: new Uint8Array(layout.cells),
    slotOf: new Int16Array(layout.cells / WARP_SIZE).fill(-1),
  };
  for (const [warp, cell] of firstCells) resident.slotOf[cell / WARP_SIZE] = warp.slot;
  const cellOf = ({ group }: LocatedLanes) => (firstCells.get(group.warp) ?? 0) + (group.lanes[0] ?? 0);
  const countOf = (members: LocatedLanes[]) => members.reduce((sum, { group }) => sum + group.lanes.length, 0);

  // Those that share a stack, and a barrier or an assertion, share a place, which spares naming the place of each.
  const alike = [...groupBy(located, ({ stack }) => stack).values()].flatMap((some) => [
    ...groupBy(some, ({ wait, assertCall }) => assertCall ?? wait?.instruction ?? wait?.kind).values(),
  ]);
  const byPlace = groupBy(alike, ([first]) => first && JSON.stringify([placeOf(first), first.wait?.kind]));
  for (const members of [...byPlace.values()].map((some) => some.flat()).sort((a, b) => countOf(b) - countOf(a))) {
    const faulted = members.filter(({ fault }) => fault);
    const example = (faulted.length > 0 ? faulted : members).reduce((a, b) => (cellOf(b) < cellOf(a) ? b : a));
    const names = [...new Set(faulted.flatMap(({ fault }) => fault ?? []))];
    for (const member of members) mark(resident, firstCells.get(member.group.warp) ?? 0, member);
    resident.total += countOf(members);
    resident.groups.push({
      ...placeOf(example),
      count: countOf(members),
      ...(example.wait && { waiting: example.wait.kind }),
      ...(faulted.length > 0 && { faulted: { count: countOf(faulted), names } }),
      example: threadOfCell(layout, cellOf(example)),
      ranges: [],
    });
  }
  addRanges(resident);
  return resident;
}

/** Puts the cells of these lanes into the line group that comes next. */
function mark({ groups, groupOf, stateOf: states }: ResidentThreads, warpStart: number, one: LocatedLanes): void {
  const { lanes } = one.group;
  const state = LANE_STATES.indexOf(stateOf(one));
  const length = lanes.length === WARP_SIZE ? WARP_SIZE : 1;
  for (const lane of length === 1 ? lanes : [0]) {
    groupOf.fill(groups.length, warpStart + lane, warpStart + lane + length);
    states.fill(state, warpStart + lane, warpStart + lane + length);
  }
}

/** Blocks in which a group has the same threads share a range. */
function addRanges({ blocks, groups, groupOf }: ResidentThreads): void {
  const patterns = new Map<LineGroup, Map<string, { threads: number[]; blocks: ResidentBlock[] }>>();
  for (const block of blocks) {
    // For each group, where its runs of threads begin and end.
    const edges = new Map<number, number[]>();
    const size = volume(block.kernel.block);
    for (let from = 0, to = 1; from < size; from = to++) {
      const position = groupOf[block.firstCell + from] ?? -1;
      while (to < size && groupOf[block.firstCell + to] === position) to++;
      edges.get(position)?.push(from, to) ?? edges.set(position, [from, to]);
    }
    for (const [position, runs] of edges) {
      const group = groups[position];
      if (!group) continue;
      const known = getOrCreate(patterns, group, () => new Map());
      const key = `${block.kernel.id} ${runs}`;
      if (known.has(key)) known.get(key)?.blocks.push(block);
      else if (known.size < MAX_RANGES) known.set(key, { threads: indicesIn(runs), blocks: [block] });
      else group.moreRanges = true;
    }
  }
  for (const [group, known] of patterns) {
    for (const pattern of known.values()) {
      const { kernel } = pattern.blocks[0] as ResidentBlock;
      const indices = pattern.blocks.map(({ index }) => linearIndex(index, kernel.grid));
      const exact = indices.every(Number.isSafeInteger);
      group.ranges.push({
        kernel: kernel.id,
        blocks: exact
          ? toSpans(indices, kernel.grid)
          : pattern.blocks.map(({ index }) => ({ from: index, to: index, step: 1 })),
        threads: toSpans(pattern.threads, kernel.block),
      });
    }
  }
}

const indicesIn = (edges: number[]) =>
  edges.flatMap((from, at) =>
    at % 2 ? [] : Array.from({ length: (edges[at + 1] ?? from) - from }, (_, offset) => from + offset),
  );
