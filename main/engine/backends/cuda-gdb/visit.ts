import type { MiReply } from '../../../../gdbmi/client';
import type { ThreadRef } from '../../../../protocol/coordinates';
import { type ExclusiveTransaction, ignoreMissingThread } from './connection';

/** A visit's replies, or undefined if cuda-gdb would not focus the thread. */
export const tryVisit = async (tx: ExclusiveTransaction, thread: ThreadRef, commands: string[]) =>
  (await tx.visit(thread, commands).catch(ignoreMissingThread))?.replies;

export const fieldsOf = (reply: PromiseSettledResult<MiReply> | undefined) =>
  reply?.status === 'fulfilled' ? reply.value.fields : undefined;
