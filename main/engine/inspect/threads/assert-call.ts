import type { ThreadRef } from '../../../../protocol/coordinates';
import { isAbandoned } from '../../../../protocol/errors';
import { hex } from '../../model/address';
import { type Instruction, positionOf } from '../disassembly/instructions';
import type { CodeSource } from './source';

/**
 * For threads that have failed an assertion, the call that reported it, where that is not just before their `pc`. In
 * optimised code the GPU may give the start of the enclosing loop or branch as the pc, but the return address is intact.
 */
export async function assertCalls<Thread extends ThreadRef>(
  source: CodeSource<Thread>,
  threads: { thread: Thread; pc: string }[],
): Promise<(Instruction | undefined)[]> {
  if (threads.length === 0) return [];
  const returns = await source.returnAddresses(threads.map(({ thread }) => thread));
  const calls = new Map<bigint, Instruction | undefined>();
  const found: (Instruction | undefined)[] = [];
  for (const [at, { thread, pc }] of threads.entries()) {
    const next = returns[at] ?? BigInt(pc);
    if (next !== BigInt(pc) && !calls.has(next)) {
      const address = hex(next);
      const code = await source
        .code(thread, address)
        .catch((error) => (isAbandoned(error) ? Promise.reject(error) : []));
      const before = code[positionOf(code, address) - 1];
      calls.set(next, before?.sass?.opcode === 'CALL' ? before : undefined);
    }
    found.push(calls.get(next));
  }
  return found;
}
