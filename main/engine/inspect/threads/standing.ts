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
import { laneRef, leaderOf, listAllWarps, type Party, smFilter, type Warp } from './warps';

/** What is known of a party. Each function of this file adds to it. */
export interface Standing {
  party: Party;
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

/** Thousands of parties share a few stacks. */
const ownFrameOf = attached(firstUserFrame);

/** Where a person would say that it stands: in their own code, and on the line of its barrier or assertion. */
export function placeOf({
  stack,
  party,
  barrier,
  assertCall,
}: Standing): Partial<SourceLocation> & { function?: string } {
  const frame = ownFrameOf(stack);
  const truer = (assertCall ?? barrier)?.location;
  const usable = truer && (isUserSource(truer.file) || !isUserSource(frame?.file));
  const { file, line } = (usable && frame?.address === party.pc ? truer : frame) ?? {};
  return { file, line, function: frame?.function };
}

/** A party inside a function without lines has so far the callers of another thread at its instruction. */
export async function withOwnCallers(stop: Stop, standings: Standing[]): Promise<Standing[]> {
  const borrows = ({ stack, party }: Standing) => (ownFrameOf(stack)?.address ?? party.pc) !== party.pc;
  const borrowers = standings.filter(borrows);
  const divergentLanes = borrowers.reduce((sum, { party }) => sum + (party.active ? 0 : party.lanes.length), 0);
  const parties = borrowers.flatMap(({ party }) =>
    party.active || divergentLanes > MAX_SINGLE_LANES
      ? party
      : party.lanes.map((lane) => ({ ...party, lanes: [lane] })),
  );
  const own = await inSlices(
    stop,
    parties,
    async (tx, party) => ({ party, stack: await readStack(tx, leaderOf(party)) }),
    BULK,
  );
  return [...standings.filter((standing) => !borrows(standing)), ...own];
}

const mayHaveFaulted = ({ info }: Stop) => ['exception', 'signal', 'dump'].includes(info.reason);

export const warpExceptions = (stop: Stop) => stop.cached('threads.exceptions', () => readExceptions(stop));

export async function markFaults(stop: Stop, standings: Standing[]): Promise<void> {
  if (!mayHaveFaulted(stop)) return;
  const exceptions = await warpExceptions(stop);
  // A trap leaves no exception in the lanes.
  for (const standing of standings)
    standing.fault = exceptions.get(standing.party) ?? (standing.stack[0]?.function === '__trap' ? 'Trap' : undefined);
  const asserted = standings.filter(({ fault, stack }) => /Assert/i.test(fault ?? '') && stack[0]?.file);
  const calls = await assertCalls(
    stop,
    asserted.map(({ party }) => ({ thread: leaderOf(party), pc: party.pc })),
  );
  for (const [at, standing] of asserted.entries()) standing.assertCall = calls[at];
}

/** Only lane rows name exceptions, and they do not name their warp: one lane's rows come in the order of the slots. */
async function readExceptions(stop: Stop): Promise<Map<Party, string>> {
  const bySm = groupBy(
    (await listAllWarps(stop)).flatMap(({ parties }) => parties),
    ({ warp }) => smFilter(warp),
  );
  const questions = [...bySm].flatMap(([sm, parties]) =>
    [...new Set(parties.filter(({ active }) => active).map(({ lanes }) => lanes[0] ?? 0))].map((lane) => ({
      command: `-cuda-info-lanes ${sm} lane ${lane}`,
      asked: parties.filter(({ lanes }) => lanes.includes(lane)),
    })),
  );
  const exceptions = new Map<Party, string>();
  await inSlices(
    stop,
    questions,
    async ({ send }, { command, asked }) => {
      const rows = tableRows((await send(command)).fields);
      for (const [position, party] of rows.length === asked.length ? asked.entries() : []) {
        const exception = text(rows[position], 'exception') ?? 'None';
        if (exception !== 'None' && party.active) exceptions.set(party, exception);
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
  standings: Standing[],
  changed: () => void,
): Promise<string | undefined> {
  const { reason, thread } = stop.info;
  const landed = ['step', 'breakpoint', 'kernel-launch'].includes(reason);
  const holdsStop = ({ warp, lanes }: Party) =>
    thread.kind === 'gpu' &&
    thread.sm === warp.sm &&
    lanes.includes(thread.lane) &&
    isThread(thread, laneRef(warp, thread.lane));
  // Reading a function costs half a second, which the next step must not wait for without need.
  const blocks = [...groupBy(standings, ({ party }) => blockKey(party.warp)).values()].filter(
    (block) => !landed || block.some(({ party }) => party.pc !== block[0]?.party.pc),
  );
  const sites = [...groupBy(blocks.flat().filter(mayWait), ({ party }) => party.pc).values()];
  const codes = new Map<string, Instruction[]>();
  for (const [standing] of sites.sort((a, b) => b.length - a.length)) {
    if (!standing || codes.has(standing.party.pc)) continue;
    if (codes.size > 0) changed();
    try {
      const { instructions } = await codeAt(stop, leaderOf(standing.party), standing.party.pc, BULK);
      for (const [other] of sites) {
        if (other && positionOf(instructions, other.party.pc) >= 0) codes.set(other.party.pc, instructions);
      }
    } catch (error) {
      const { code, message, remedy = '' } = toProblem(error);
      if (code === 'unsupported')
        return `Threads that wait at a barrier may be shown a line late: ${message} ${remedy}`;
      if (code !== 'not-found' && code !== 'no-such-thread') throw error;
    }
    for (const block of blocks) {
      const waits = barriersWaitedAt(
        block.map(({ party, fault }) => ({
          warp: party.warp.index,
          pc: party.pc,
          code: codes.get(party.pc),
          running: fault !== undefined || (landed && holdsStop(party)),
        })),
      );
      for (const [position, member] of block.entries()) member.barrier = waits[position];
    }
  }
  // Threads that have jumped over an inlined trap stand where those that hit it do, so only the one that stopped is marked.
  const stopped = mayHaveFaulted(stop) ? standings.find(({ party }) => holdsStop(party)) : undefined;
  const code = codes.get(stopped?.party.pc ?? '') ?? [];
  if (stopped && code[positionOf(code, stopped.party.pc) - 1]?.text.startsWith('BPT.TRAP')) stopped.fault ??= 'Trap';
  return undefined;
}

/** Of the compiler's own helpers, which have no lines while their callers do, only a few hold a barrier. */
const mayWait = ({ stack: [top, caller] }: Standing) =>
  top?.file || !caller?.file || /bar|sync/i.test(top?.function ?? '');

const blockKey = ({ kernel, block: [x, y, z] }: Warp) => `${kernel.id} ${x} ${y} ${z}`;
