import type { MiReply } from '../../../../../gdbmi/client';
import { evaluateCommand } from '../../../../../gdbmi/commands';
import { integer, type MiTuple, text, tuples } from '../../../../../gdbmi/records';
import { address, decodeFrame, tableRows, triple } from '../../../../../gdbmi/replies';
import type { Dim3, GpuFocus, GpuThread, ThreadRef } from '../../../../../protocol/coordinates';
import { toProblem } from '../../../../../protocol/errors';
import type { Frame } from '../../../../../protocol/session';
import type { Stop } from '../../../stop';

export interface Lane {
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

/** Each costs over a millisecond on a full GPU. */
const MAX_WARPS = 192;
const VISITS_PER_TURN = 32;
export const MAX_FRAMES = 12;

type Replies = (MiReply | undefined)[];

/** Sends the same commands in many threads, in slices. A thread that has gone is left out, a refusal is undefined. */
export async function visitAll<Thread extends ThreadRef>(stop: Stop, threads: Thread[], commands: string[]) {
  const visits: { wanted: Thread; focus: GpuFocus; replies: Replies }[] = [];
  for (let from = 0; from < threads.length; from += VISITS_PER_TURN) {
    const slice = threads.slice(from, from + VISITS_PER_TURN);
    const outcomes = await stop.exclusive((tx) => Promise.allSettled(slice.map((one) => tx.visit(one, commands))), {
      priority: 'bulk',
    });
    for (const [position, wanted] of slice.entries()) {
      const outcome = outcomes[position];
      if (outcome?.status === 'rejected' && toProblem(outcome.reason).code !== 'no-such-thread') throw outcome.reason;
      if (outcome?.status !== 'fulfilled' || outcome.value.thread.kind !== 'gpu') continue;
      const replies = outcome.value.replies.map((reply) => (reply.status === 'fulfilled' ? reply.value : undefined));
      visits.push({ wanted, focus: outcome.value.thread, replies });
    }
  }
  return visits;
}

export const laneOf = ({ device, sm, warp }: GpuFocus, lane: number) =>
  ({ kind: 'lane', device, sm, warp, lane }) as const;

function decodeLane(row: MiTuple): Lane[] {
  const [lane, thread, pc] = [integer(row, 'lane'), triple(row, 'threadIdx'), address(row, 'physical_pc')];
  const exception = text(row, 'exception');
  if (lane === undefined || !thread || !pc) return [];
  const active = text(row, 'state') === 'active';
  return [{ lane, thread, pc, active, ...(exception && exception !== 'None' && { exception }) }];
}

async function readWarps(stop: Stop, threads: ThreadRef[]): Promise<Warp[]> {
  const commands = [evaluateCommand('$errorpc'), `-stack-list-frames 0 ${MAX_FRAMES - 1}`, '-cuda-info-lanes'];
  return (await visitAll(stop, threads, commands)).map(({ focus, replies: [errorPc, stack, lanes] }) => ({
    focus,
    lanes: tableRows(lanes?.fields ?? {}).flatMap(decodeLane),
    errorPc: address(errorPc?.fields, 'value'),
    frames: tuples(stack?.fields, 'stack').map(decodeFrame),
  }));
}

const warpKey = ({ device, sm, warp }: GpuFocus) => `${device} ${sm} ${warp}`;

export const warpOf = (stop: Stop, thread: GpuFocus) =>
  stop.cached(`faults: warp ${warpKey(thread)}`, async () => (await readWarps(stop, [laneOf(thread, thread.lane)]))[0]);

export const exceptionOf = ({ lanes }: Warp) => lanes.find(({ exception }) => exception)?.exception;

/**
 * Only a warp's own lane rows show its exception, so warps are looked at one by one: first one for each instruction
 * that any rests at, then those that rest where a faulted one does, then the others.
 */
export async function findFaultedWarps(stop: Stop, first: Warp, isFaulted: (warp: Warp) => boolean) {
  const { fields } = await stop.exclusive((tx) => tx.send('-cuda-info-warps kernel any'), { priority: 'bulk' });
  const waiting = tableRows(fields).flatMap((row) => {
    const [kernel, block, thread] = [integer(row, 'kernel'), triple(row, 'blockIdx'), triple(row, 'threadIdx')];
    if (kernel === undefined || !block || !thread) return [];
    return [{ pc: address(row, 'active_physical_pc'), thread: { kind: 'gpu', kernel, block, thread } as GpuThread }];
  });
  const samples = [...new Map(waiting.map((warp) => [warp.pc, warp])).values()].slice(0, MAX_WARPS / 2);
  const read = (warps: typeof waiting) =>
    readWarps(
      stop,
      warps.map(({ thread }) => thread),
    );
  const found = [first, ...(await read(samples)).filter(isFaulted)];
  const faultedPcs = new Set(found.map(({ frames }) => frames[0]?.address));
  const others = waiting.filter((warp) => !samples.includes(warp));
  others.sort((a, b) => Number(faultedPcs.has(b.pc)) - Number(faultedPcs.has(a.pc)));
  const unread = others.splice(MAX_WARPS - samples.length);
  found.push(...(await read(others)).filter(isFaulted));
  const distinct = new Map(found.map((warp) => [warpKey(warp.focus), warp])).set(warpKey(first.focus), first);
  return {
    warps: [...distinct.values()],
    /** Warps that were not looked at, and rest where a faulted one does. */
    unreadAlike: unread.filter(({ pc }) => faultedPcs.has(pc)).length,
  };
}
