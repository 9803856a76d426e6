import { evaluateCommand } from '../../../../gdbmi/commands';
import { text } from '../../../../gdbmi/records';
import type { ThreadRef } from '../../../../protocol/coordinates';
import type { Stop } from '../../control/stop';
import { type Instruction, instructionsAround } from '../disassembly/instructions';
import { hex } from '../memory/spaces';
import { inSlices } from './slices';
import { fieldsOf, tryVisit } from './stacks';

const BULK = { priority: 'bulk' } as const;
const RETURN_ADDRESS = evaluateCommand('(unsigned long long)(unsigned)$R21 << 32 | (unsigned)$R20');

/**
 * For threads that have failed an assertion, the call that reported it, where that is not just before their `pc`. In
 * optimised code the GPU may give the start of the enclosing loop or branch as the pc, but the return address is intact.
 */
export async function assertCalls(
  stop: Stop,
  threads: { thread: ThreadRef; pc: string }[],
): Promise<(Instruction | undefined)[]> {
  const replies = await inSlices(stop, threads, (tx, { thread }) => tryVisit(tx, thread, [RETURN_ADDRESS]), BULK);
  const calls = new Map<string, Instruction | undefined>();
  const found: (Instruction | undefined)[] = [];
  for (const [at, { thread, pc }] of threads.entries()) {
    const digits = /^\d+$/.exec(text(fieldsOf(replies[at]?.[0]), 'value') ?? '')?.[0];
    const address = hex(BigInt(digits ?? pc));
    if (BigInt(address) !== BigInt(pc) && !calls.has(address))
      calls.set(address, await callBefore(stop, thread, address));
    found.push(calls.get(address));
  }
  return found;
}

async function callBefore(stop: Stop, thread: ThreadRef, address: string): Promise<Instruction | undefined> {
  const code = await instructionsAround(stop, thread, address, { before: 1, after: 0 }, BULK).catch(() =>
    stop.signal.throwIfAborted(),
  );
  return code?.before.find(({ sass }) => sass?.opcode === 'CALL');
}
