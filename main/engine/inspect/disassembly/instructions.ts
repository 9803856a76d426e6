import { bisector } from 'd3-array';
import { isThread } from '../../../../common/coordinates';
import type { GpuThread, HostThread, ThreadRef } from '../../../../protocol/coordinates';
import type { TransactionOptions } from '../../backends/cuda-gdb/connection';
import { disassemble, type Listing } from '../../backends/cuda-gdb/disassembly';
import type { SessionCore } from '../../control/session-core';
import type { Stop } from '../../control/stop';
import { memoize } from '../../memoize';
import { decodeSass, type Sass } from './sass';

/** Host code has no `sass`. */
export type Instruction = Listing['instructions'][number] & { sass?: Sass };

export interface Code extends Listing {
  instructions: Instruction[];
}

const MAX_CACHED_FUNCTIONS = 64;

/**
 * Device code is kept under its launch, since a module that is unloaded between launches leaves its addresses to the
 * next. Host code is kept until a library goes.
 */
const cacheOf = memoize((session: SessionCore) => {
  const cache: { owner: string; code: Code }[] = [];
  session.gdb.on('libraryUnloaded', () => cache.splice(0)).on('processGone', () => cache.splice(0));
  return cache;
});

const ownerOf = (thread: HostThread | GpuThread) => (thread.kind === 'gpu' ? `kernel ${thread.kernel}` : 'host');

/** Where the instruction at this address stands in the list, or -1. */
export function positionOf(instructions: Instruction[], address: string): number {
  const at = bisector((one: Instruction) => BigInt(one.address)).left(instructions, BigInt(address));
  return instructions[at] && BigInt(instructions[at].address) === BigInt(address) ? at : -1;
}

/** What `codeAt` has read already. */
export const cachedCode = (session: SessionCore, thread: HostThread | GpuThread, address: string): Code | undefined =>
  cacheOf(session).find(({ owner, code }) => owner === ownerOf(thread) && positionOf(code.instructions, address) >= 0)
    ?.code;

/**
 * The function that holds an address. `thread` is any thread of the kernel, or a host thread for host code: cuda-gdb
 * picks its disassembler by the focus. A device function's first reading takes about 0.5 s. Call it outside any
 * transaction.
 */
export async function codeAt(
  stop: Stop,
  thread: ThreadRef,
  address: string,
  options?: TransactionOptions,
): Promise<Code> {
  const { session } = stop;
  const selected = session.state.selection;
  const shared = selected && isThread(selected.thread, thread) ? selected : undefined;
  const known = shared && cachedCode(session, shared.thread, address);
  if (known) return known;
  return stop.read(
    { thread, frame: shared?.frame.level ?? 0 },
    async (tx) => {
      const cached = cachedCode(session, tx.thread, address);
      if (cached) return cached;
      const code: Code = await disassemble(tx, address);
      if (tx.thread.kind === 'gpu') for (const one of code.instructions) one.sass = decodeSass(one.text);
      const cache = cacheOf(session);
      // Code without a symbol may have been made at run time, and may change.
      if (code.function) cache.unshift({ owner: ownerOf(tx.thread), code });
      cache.splice(MAX_CACHED_FUNCTIONS);
      return code;
    },
    options,
  );
}
