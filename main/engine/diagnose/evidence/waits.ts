import type { Frame } from '../../../../protocol/session';
import { jumpsOf } from '../../inspect/disassembly/flow';
import type { Instruction } from '../../inspect/disassembly/instructions';
import { registersRead } from '../../inspect/disassembly/sass';

/** The barriers whose waiters count as running. */
export type WideBarrier = 'cluster barrier' | 'mbarrier';

/** How far from the instruction that waits a thread may stand, where no loop holds it. */
const NEAR = 8;

/** The bodies of the loops around a position, the innermost first. */
const loopsAround = (code: Instruction[], position: number) =>
  jumpsOf(code)
    .flatMap(({ from, to = from + 1 }) => (to <= position && position <= from ? [code.slice(to, from + 1)] : []))
    .sort((a, b) => a.length - b.length);

const testsPhase = ({ sass }: Instruction) => sass?.opcode === 'SYNCS' && sass.modifiers.includes('PHASECHK');
const usesMemory = ({ sass }: Instruction) => sass?.memory !== undefined && sass.memory.space !== 'constant';

/** By the code around the thread; with -G, where a wait is spread over many functions, by their names. */
export function wideBarrierAt(code: Instruction[], position: number, frames: Frame[]): WideBarrier | undefined {
  const names = frames.map((frame) => frame.function).join('\n');
  if (/__cluster_barrier_wait/.test(names)) return 'cluster barrier';
  if (/\bcuda::(\w+::)*barrier<.*>::\w*wait/.test(names)) return 'mbarrier';
  if (position < 0) return undefined;
  const [loop] = loopsAround(code, position);
  if (loop?.some(testsPhase) && !loop.some(usesMemory)) return 'mbarrier';
  if (onlyPolls(code, position)) return undefined;
  // A warp runs on past the wait until it needs memory, and lanes wait ahead of it for the rest of their warp.
  const inStep = ({ sass }: Instruction) => sass?.effect !== 'memory' && sass?.effect !== 'control';
  const run = (instructions: Instruction[]) =>
    instructions.filter((_, at) => at < NEAR && instructions.slice(0, at).every(inStep));
  const behind = run(code.slice(Math.max(0, position - NEAR), position).reverse());
  const ahead = code[position]?.sass?.effect === 'other' ? run(code.slice(position, position + NEAR)) : [];
  return [...behind, ...ahead].some(({ sass }) => sass?.opcode === 'UCGABAR_WAIT') ? 'cluster barrier' : undefined;
}

/** Whether it is in a loop that only reads memory and carries nothing into its next round, so that it cannot get on. */
export function onlyPolls(code: Instruction[], position: number): boolean {
  const loop = loopsAround(code, position).at(-1);
  if (!loop?.some(usesMemory)) return false;
  const stale = new Set(loop.flatMap(({ sass }) => sass?.writes ?? []));
  for (const { sass } of loop) {
    if (!sass || sass.opcode === 'CALL' || registersRead(sass).some((register) => stale.has(register))) return false;
    const takesLock = sass.modifiers.includes('CAS') || sass.modifiers.includes('EXCH');
    if (sass.effect === 'memory' && sass.memory?.access !== 'read' && !takesLock) return false;
    for (const register of sass.writes) stale.delete(register);
  }
  return true;
}
