import { evaluateCommand } from '../../../../../gdbmi/commands';
import { type MiTuple, tuples } from '../../../../../gdbmi/records';
import { address, decodeFrame } from '../../../../../gdbmi/replies';
import { decodeLanes } from '../../../../../gdbmi/tables';
import type { Dim3, GpuFocus, LaneRef } from '../../../../../protocol/coordinates';
import { toProblem } from '../../../../../protocol/errors';
import type { Frame } from '../../../../../protocol/session';
import type { ExclusiveTransaction } from '../../../backends/cuda-gdb/connection';
import type { Stop } from '../../../control/stop';
import { inSlices } from '../../../inspect/threads/slices';
import { threadSourceOf } from '../../../inspect/threads/source';
import { type LaneGroup, leaderOf } from '../../../model/lane-groups';

interface Lane {
  lane: number;
  thread: Dim3;
  active: boolean;
  pc: string;
  exception?: string;
}

export interface Warp {
  focus: GpuFocus;
  lanes: Lane[];
  /** The instruction that faulted, where the hardware gives it. */
  errorPc?: string;
  frames: Frame[];
}

/** Faulted warps that are looked at more closely. */
const MAX_WARPS = 96;
const MAX_FRAMES = 12;
const BULK = { priority: 'bulk' } as const;

/** Sends the same commands in many lanes. A lane that has gone is left out, and a refusal is undefined. */
export async function visitAll(stop: Stop, lanes: LaneRef[], commands: string[]) {
  const visit = async (tx: ExclusiveTransaction, lane: LaneRef) => {
    const { thread, replies = [] } = await tx.visit(lane, commands).catch((error) => {
      if (toProblem(error).code !== 'no-such-thread') throw error;
      return { thread: undefined, replies: undefined };
    });
    const answers = replies.map((reply) => (reply.status === 'fulfilled' ? reply.value : undefined));
    return thread?.kind === 'gpu' ? [{ focus: thread, replies: answers }] : [];
  };
  return (await inSlices(stop, lanes, visit, BULK)).flat();
}

export const laneOf = ({ device, sm, warp }: GpuFocus, lane: number) =>
  ({ kind: 'lane', device, sm, warp, lane }) as const;

const lanesIn = (fields: MiTuple = {}): Lane[] =>
  decodeLanes(fields).map(({ state, address: pc, ...lane }) => ({ ...lane, pc, active: state === 'active' }));

/** Functions that are not loaded keep their small offsets, so cuda-gdb would give a wild jump one of their lines. */
export const isLoaded = (pc: string) => BigInt(pc) >= 1n << 24n;

async function readWarps(stop: Stop, threads: LaneRef[]): Promise<Warp[]> {
  const commands = [evaluateCommand('$errorpc'), `-stack-list-frames 0 ${MAX_FRAMES - 1}`, '-cuda-info-lanes'];
  return (await visitAll(stop, threads, commands)).map(({ focus, replies: [errorPc, stack, lanes] }) => ({
    focus,
    lanes: lanesIn(lanes?.fields),
    errorPc: address(errorPc?.fields, 'value'),
    frames: tuples(stack?.fields, 'stack')
      .map(decodeFrame)
      .map((frame) => (isLoaded(frame.address) ? frame : { level: frame.level, address: frame.address })),
  }));
}

const warpKey = ({ device, sm, warp }: GpuFocus | LaneRef) => `${device} ${sm} ${warp}`;

export const warpOf = (stop: Stop, thread: GpuFocus) =>
  stop.cached(`faults: warp ${warpKey(thread)}`, async () => (await readWarps(stop, [laneOf(thread, thread.lane)]))[0]);

export const exceptionOf = ({ lanes }: Warp) => lanes.find(({ exception }) => exception)?.exception;

export const insideTrap = ({ frames }: Warp) => frames[0]?.function === '__trap';

/** Every warp that has faulted, `first` first, and how many more there are than were read. */
export async function findFaultedWarps(stop: Stop, first: Warp): Promise<{ warps: Warp[]; unread: number }> {
  const source = await threadSourceOf(stop);
  const exceptions = await source.exceptions();
  // A trap leaves no exception in the lanes, and past an inlined one stand the threads that skipped it too.
  const trapped = ({ active, pc }: LaneGroup) => active && insideTrap(first) && pc === first.frames[0]?.address;
  const others = source.warps
    .flatMap(({ groups }) => groups.find((group) => exceptions.has(group) || trapped(group)) ?? [])
    .filter((group) => warpKey(leaderOf(group)) !== warpKey(first.focus));
  // One warp for each instruction comes first, so that a rare fault is not lost among thousands of a common one.
  const samples = new Map(others.toReversed().map((group) => [group.pc, group]));
  const ordered = others.length > MAX_WARPS ? [...new Set([...samples.values(), ...others])] : others;
  const lanes = ordered.slice(0, MAX_WARPS).map(leaderOf);
  return { warps: [first, ...(await readWarps(stop, lanes))], unread: others.length - lanes.length };
}
