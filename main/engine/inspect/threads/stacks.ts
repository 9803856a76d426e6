import type { MiReply } from '../../../../gdbmi/client';
import { tuples } from '../../../../gdbmi/records';
import { decodeFrame } from '../../../../gdbmi/replies';
import { type ThreadRef, threadKey } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import type { Frame } from '../../../../protocol/session';
import type { ExclusiveTransaction, TransactionOptions } from '../../backends/cuda-gdb/connection';
import { knownStacks } from '../../backends/cuda-gdb/frames';
import type { Stop } from '../../control/stop';
import { inSlices } from './slices';
import { type LaneGroup, leaderOf } from './warps';

/** Enough for deeply inlined template code, and still quick in a thread whose stack has overflowed. */
const MAX_FRAMES = 48;

/** A visit's replies, or undefined if cuda-gdb would not focus the thread. */
export async function tryVisit(
  tx: ExclusiveTransaction,
  thread: ThreadRef,
  commands: string[],
): Promise<PromiseSettledResult<MiReply>[] | undefined> {
  try {
    return (await tx.visit(thread, commands)).replies;
  } catch (error) {
    if (error instanceof WarplensError && error.code === 'no-such-thread') return undefined;
    throw error;
  }
}

export const fieldsOf = (reply: PromiseSettledResult<MiReply> | undefined) =>
  reply?.status === 'fulfilled' ? reply.value.fields : undefined;

/** Empty if it cannot be read. */
export async function readStack(tx: ExclusiveTransaction, thread: ThreadRef): Promise<Frame[]> {
  const replies = await tryVisit(tx, thread, [`-stack-list-frames 0 ${MAX_FRAMES - 1}`]);
  return tuples(fieldsOf(replies?.[0]), 'stack').map(decodeFrame);
}

/** The stacks of these threads, in their order. Each is read once at a stop. */
export async function stacksOf(stop: Stop, threads: ThreadRef[], options: TransactionOptions): Promise<Frame[][]> {
  const known = knownStacks(stop);
  const unread = threads.filter((thread) => !known.get(threadKey(thread))?.length);
  await inSlices(
    stop,
    unread,
    async (tx, thread) => known.set(threadKey(thread), await readStack(tx, thread)),
    options,
  );
  return threads.map((thread) => known.get(threadKey(thread))?.slice(0, MAX_FRAMES) ?? []);
}

/** Threads of one kernel at one instruction. Their innermost frames are alike; their callers need not be. */
const site = (kernel: number, pc: string | undefined) => `${kernel} ${pc}`;
const siteOf = ({ warp, pc }: LaneGroup) => site(warp.kernel.id, pc);

export interface Sample {
  thread: ThreadRef;
  stack: Frame[];
}

/** One thread, with its stack, at each site of these groups. `atHand` is taken for its own site. */
export async function sampleStacks(
  stop: Stop,
  groups: LaneGroup[],
  options: TransactionOptions,
  atHand?: Sample,
): Promise<(group: LaneGroup) => Sample> {
  const leaders = new Map<string, ThreadRef>(groups.map((group) => [siteOf(group), leaderOf(group)]));
  if (atHand?.thread.kind === 'gpu') leaders.set(site(atHand.thread.kernel, atHand.stack[0]?.address), atHand.thread);
  const stacks = await stacksOf(stop, [...leaders.values()], options);
  const samples = new Map([...leaders].map(([key, thread], at) => [key, { thread, stack: stacks[at] ?? [] }]));
  return (group) => samples.get(siteOf(group)) ?? { thread: leaderOf(group), stack: [] };
}
