import type { MiReply } from '../../../../gdbmi/client';
import { tuples } from '../../../../gdbmi/records';
import { decodeFrame } from '../../../../gdbmi/replies';
import type { ThreadRef } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import type { Frame } from '../../../../protocol/session';
import type { ExclusiveTransaction, Stop, TransactionOptions } from '../../stop';
import { inSlices } from './slices';
import { leaderOf, type Party } from './warps';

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

/** Threads of one kernel at one instruction. Their innermost frames are alike; their callers need not be. */
const siteOf = ({ warp, pc }: Party) => `${warp.kernel.id} ${pc}`;

export interface Sample {
  thread: ThreadRef;
  stack: Frame[];
}

/** One thread, with its stack, at each site of these parties. */
export async function sampleStacks(
  stop: Stop,
  parties: Party[],
  options: TransactionOptions,
): Promise<(party: Party) => Sample> {
  const threads = new Map(parties.map((party) => [siteOf(party), leaderOf(party)]));
  const ask = async (tx: ExclusiveTransaction, [site, thread]: [string, ThreadRef]) =>
    [site, { thread, stack: await readStack(tx, thread) }] as const;
  const samples = new Map(await inSlices(stop, [...threads], ask, options));
  return (party) => samples.get(siteOf(party)) ?? { thread: leaderOf(party), stack: [] };
}
