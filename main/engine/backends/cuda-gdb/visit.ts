import type { MiReply } from '../../../../gdbmi/client';
import type { ThreadRef } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import type { ExclusiveTransaction } from './connection';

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
