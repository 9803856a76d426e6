import { text } from '../../../../gdbmi/records';
import { tableRows } from '../../../../gdbmi/replies';
import { isThread, type SourceLocation } from '../../../../protocol/coordinates';
import { toProblem } from '../../../../protocol/errors';
import { isUserSource } from '../../../../protocol/paths';
import type { Frame } from '../../../../protocol/session';
import { attached } from '../../attached';
import { firstUserFrame } from '../../backends/cuda-gdb/frames';
import type { Stop } from '../../control/stop';
import { groupBy } from '../../group-by';
import { codeAt, type Instruction, positionOf } from '../disassembly/instructions';
import { assertCalls } from './assert-call';
import { barriersWaitedAt } from './barriers';
import { inSlices } from './slices';
import { readStack } from './stacks';
import { type LaneGroup, laneRef, leaderOf, listAllWarps, smFilter, type Warp } from './warps';

/** What is known of a group. Each function of this file adds to it. */
export interface LocatedLanes {
  group: LaneGroup;
  stack: Frame[];
  fault?: string;
  /** The call of its failed assertion, where its pc is elsewhere. */
  assertCall?: Instruction;
  /** The barrier that it waits at. */
  barrier?: Instruction;
}

const BULK = { priority: 'bulk' } as const;
/** Divergent lanes may have come to one instruction by different calls. Up to so many are asked one by one. */
const MAX_SINGLE_LANES = 256;

/** Thousands of groups share a few stacks. */
const ownFrameOf = attached(firstUserFrame);

/** Where a person would say that it stands: in their own code, and on the line of its barrier or assertion. */
export function placeOf({
  stack,
  group,
  barrier,
  assertCall,
}: LocatedLanes): Partial<SourceLocation> & { function?: string } {
  const frame = ownFrameOf(stack);
  const truer = (assertCall ?? barrier)?.location;
  const usable = truer && (isUserSource(truer.file) || !isUserSource(frame?.file));
  const { file, line } = (usable && frame?.address === group.pc ? truer : frame) ?? {};
  return { file, line, function: frame?.function };
}

/** A group inside a function without lines has so far the callers of another thread at its instruction. */
export async function withOwnCallers(stop: Stop, located: LocatedLanes[]): Promise<LocatedLanes[]> {
  const borrows = ({ stack, group }: LocatedLanes) => (ownFrameOf(stack)?.address ?? group.pc) !== group.pc;
  const borrowers = located.filter(borrows);
  const divergentLanes = borrowers.reduce((sum, { group }) => sum + (group.active ? 0 : group.lanes.length), 0);
  const groups = borrowers.flatMap(({ group }) =>
    group.active || divergentLanes > MAX_SINGLE_LANES
      ? group
      : group.lanes.map((lane) => ({ ...group, lanes: [lane] })),
  );
  const own = await inSlices(
    stop,
    groups,
    async (tx, group) => ({ group, stack: await readStack(tx, leaderOf(group)) }),
    BULK,
  );
  return [...located.filter((one) => !borrows(one)), ...own];
}

const mayHaveFaulted = ({ info }: Stop) => ['exception', 'signal', 'dump'].includes(info.reason);

export const warpExceptions = (stop: Stop) => stop.cached('threads.exceptions', () => readExceptions(stop));

export async function markFaults(stop: Stop, located: LocatedLanes[]): Promise<void> {
  if (!mayHaveFaulted(stop)) return;
  const exceptions = await warpExceptions(stop);
  // A trap leaves no exception in the lanes.
  for (const one of located)
    one.fault = exceptions.get(one.group) ?? (one.stack[0]?.function === '__trap' ? 'Trap' : undefined);
  const asserted = located.filter(({ fault, stack }) => /Assert/i.test(fault ?? '') && stack[0]?.file);
  const calls = await assertCalls(
    stop,
    asserted.map(({ group }) => ({ thread: leaderOf(group), pc: group.pc })),
  );
  for (const [at, one] of asserted.entries()) one.assertCall = calls[at];
}

/** Only lane rows name exceptions, and they do not name their warp: one lane's rows come in the order of the slots. */
async function readExceptions(stop: Stop): Promise<Map<LaneGroup, string>> {
  const bySm = groupBy(
    (await listAllWarps(stop)).flatMap(({ groups }) => groups),
    ({ warp }) => smFilter(warp),
  );
  const questions = [...bySm].flatMap(([sm, groups]) =>
    [...new Set(groups.filter(({ active }) => active).map(({ lanes }) => lanes[0] ?? 0))].map((lane) => ({
      command: `-cuda-info-lanes ${sm} lane ${lane}`,
      asked: groups.filter(({ lanes }) => lanes.includes(lane)),
    })),
  );
  const exceptions = new Map<LaneGroup, string>();
  await inSlices(
    stop,
    questions,
    async ({ send }, { command, asked }) => {
      const rows = tableRows((await send(command)).fields);
      for (const [position, group] of rows.length === asked.length ? asked.entries() : []) {
        const exception = text(rows[position], 'exception') ?? 'None';
        if (exception !== 'None' && group.active) exceptions.set(group, exception);
      }
    },
    BULK,
  );
  return exceptions;
}

/**
 * Reads the functions that may hold waiters, the most populous first, and calls `changed` after each but the last.
 * Returns why barriers could not be looked for, if so.
 */
export async function markBarriers(
  stop: Stop,
  located: LocatedLanes[],
  changed: () => void,
): Promise<string | undefined> {
  const { reason, thread } = stop.info;
  const landed = ['step', 'breakpoint', 'kernel-launch'].includes(reason);
  const holdsStop = ({ warp, lanes }: LaneGroup) =>
    thread.kind === 'gpu' &&
    thread.sm === warp.sm &&
    lanes.includes(thread.lane) &&
    isThread(thread, laneRef(warp, thread.lane));
  // Reading a function costs half a second, which the next step must not wait for without need.
  const blocks = [...groupBy(located, ({ group }) => blockKey(group.warp)).values()].filter(
    (block) => !landed || block.some(({ group }) => group.pc !== block[0]?.group.pc),
  );
  const sites = [...groupBy(blocks.flat().filter(mayWait), ({ group }) => group.pc).values()];
  const codes = new Map<string, Instruction[]>();
  for (const [one] of sites.sort((a, b) => b.length - a.length)) {
    if (!one || codes.has(one.group.pc)) continue;
    if (codes.size > 0) changed();
    try {
      const { instructions } = await codeAt(stop, leaderOf(one.group), one.group.pc, BULK);
      for (const [other] of sites) {
        if (other && positionOf(instructions, other.group.pc) >= 0) codes.set(other.group.pc, instructions);
      }
    } catch (error) {
      const { code, message, remedy = '' } = toProblem(error);
      if (code === 'unsupported')
        return `Threads that wait at a barrier may be shown a line late: ${message} ${remedy}`;
      if (code !== 'not-found' && code !== 'no-such-thread') throw error;
    }
    for (const block of blocks) {
      const waits = barriersWaitedAt(
        block.map(({ group, fault }) => ({
          warp: group.warp.index,
          pc: group.pc,
          code: codes.get(group.pc),
          running: fault !== undefined || (landed && holdsStop(group)),
        })),
      );
      for (const [position, member] of block.entries()) member.barrier = waits[position];
    }
  }
  // Threads that have jumped over an inlined trap stand where those that hit it do, so only the one that stopped is marked.
  const stopped = mayHaveFaulted(stop) ? located.find(({ group }) => holdsStop(group)) : undefined;
  const code = codes.get(stopped?.group.pc ?? '') ?? [];
  if (stopped && code[positionOf(code, stopped.group.pc) - 1]?.text.startsWith('BPT.TRAP')) stopped.fault ??= 'Trap';
  return undefined;
}

/** Of the compiler's own helpers, which have no lines while their callers do, only a few hold a barrier. */
const mayWait = ({ stack: [top, caller] }: LocatedLanes) =>
  top?.file || !caller?.file || /bar|sync/i.test(top?.function ?? '');

const blockKey = ({ kernel, block: [x, y, z] }: Warp) => `${kernel.id} ${x} ${y} ${z}`;
