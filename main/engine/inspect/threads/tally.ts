import {
  type Census,
  type GpuDevice,
  LANE_STATES,
  type LaneState,
  type LineGroup,
  type ResidentBlock,
  threadOfCell,
} from '../../../../protocol/census';
import { linearIndex, volume, WARP_SIZE } from '../../../../protocol/coordinates';
import { toSpans } from '../../../../protocol/thread-ranges';
import { groupBy } from '../../group-by';
import { placeOf, type Standing } from './standing';
import { enrol, type Warp } from './warps';

/** Of one group. A paused kernel can have a different set of threads in each of thousands of blocks. */
const MAX_RANGES = 64;

function stateOf({ fault, barrier, party }: Standing): LaneState {
  if (fault) return 'faulted';
  if (barrier) return 'waiting';
  return party.active ? 'active' : 'divergent';
}

/** Sums up what is known of each party. */
export function tally(devices: GpuDevice[], warps: Warp[], standings: Standing[]): Census {
  const { roster, firstCells } = enrol(warps);
  const census: Census = {
    ...roster,
    devices,
    total: 0,
    groups: [],
    groupOf: new Int32Array(roster.cells).fill(-1),
    stateOf: new Uint8Array(roster.cells),
    slotOf: new Int16Array(roster.cells / WARP_SIZE).fill(-1),
  };
  for (const [warp, cell] of firstCells) census.slotOf[cell / WARP_SIZE] = warp.slot;
  const cellOf = ({ party }: Standing) => (firstCells.get(party.warp) ?? 0) + (party.lanes[0] ?? 0);
  const countOf = (members: Standing[]) => members.reduce((sum, { party }) => sum + party.lanes.length, 0);

  // Those that share a stack, and a barrier or an assertion, share a place, which spares naming the place of each.
  const alike = [...groupBy(standings, ({ stack }) => stack).values()].flatMap((some) => [
    ...groupBy(some, ({ barrier, assertCall }) => assertCall ?? barrier).values(),
  ]);
  const byPlace = groupBy(alike, ([first]) => first && JSON.stringify([placeOf(first), !first.barrier]));
  for (const members of [...byPlace.values()].map((some) => some.flat()).sort((a, b) => countOf(b) - countOf(a))) {
    const faulted = members.filter(({ fault }) => fault);
    const example = (faulted.length > 0 ? faulted : members).reduce((a, b) => (cellOf(b) < cellOf(a) ? b : a));
    const names = [...new Set(faulted.flatMap(({ fault }) => fault ?? []))];
    for (const member of members) mark(census, firstCells.get(member.party.warp) ?? 0, member);
    census.total += countOf(members);
    census.groups.push({
      ...placeOf(example),
      count: countOf(members),
      ...(example.barrier && { waiting: 'barrier' }),
      ...(faulted.length > 0 && { faulted: { count: countOf(faulted), names } }),
      example: threadOfCell(roster, cellOf(example)),
      ranges: [],
    });
  }
  addRanges(census);
  return census;
}

/** Puts a party's cells into the group that comes next. */
function mark({ groups, groupOf, stateOf: states }: Census, warpStart: number, standing: Standing): void {
  const { lanes } = standing.party;
  const state = LANE_STATES.indexOf(stateOf(standing));
  const length = lanes.length === WARP_SIZE ? WARP_SIZE : 1;
  for (const lane of length === 1 ? lanes : [0]) {
    groupOf.fill(groups.length, warpStart + lane, warpStart + lane + length);
    states.fill(state, warpStart + lane, warpStart + lane + length);
  }
}

/** Blocks in which a group has the same threads share a range. */
function addRanges({ blocks, groups, groupOf }: Census): void {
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
      const known = patterns.get(group) ?? new Map();
      patterns.set(group, known);
      const key = `${block.kernel.id} ${runs}`;
      if (known.has(key)) known.get(key).blocks.push(block);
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
