import type { WaitKind } from '../../../../protocol/resident-threads';
import type { Frame } from '../../../../protocol/session';
import { memoize } from '../../memoize';
import { jumpsOf } from '../disassembly/flow';
import type { Instruction } from '../disassembly/instructions';
import { registersRead } from '../disassembly/sass';

export interface Wait {
  kind: WaitKind;
  /** The one whose line it is shown on. Without it, the stack has that line. */
  instruction?: Instruction;
}

/** How far from the instruction that waits a thread may stand, where no loop holds it. */
const NEAR = 8;

const jumpsIn = memoize(jumpsOf);

/** The bodies of the loops around a position, the innermost first. */
const loopsAround = (code: Instruction[], position: number) =>
  jumpsIn(code)
    .flatMap(({ from, to = from + 1 }) => (to <= position && position <= from ? [code.slice(to, from + 1)] : []))
    .sort((a, b) => a.length - b.length);

export const waitsForCluster = (instruction: Instruction | undefined) => instruction?.sass?.opcode === 'UCGABAR_WAIT';
const testsPhase = ({ sass }: Instruction) => sass?.opcode === 'SYNCS' && sass.modifiers.includes('PHASECHK');
const usesMemory = ({ sass }: Instruction) => sass?.memory !== undefined && sass.memory.space !== 'constant';

/** A cluster barrier or an mbarrier, by the code around the thread; with -G, where a wait is spread over many functions, by their names. */
export function wideBarrierAt(code: Instruction[], position: number, frames: Frame[]): Wait | undefined {
  const names = frames.map((frame) => frame.function).join('\n');
  if (/__cluster_barrier_wait/.test(names)) return { kind: 'cluster barrier' };
  if (/\bcuda::(\w+::)*barrier<.*>::\w*wait/.test(names)) return { kind: 'mbarrier' };
  if (position < 0) return undefined;
  const [loop] = loopsAround(code, position);
  // The test of the phase may be inlined from anywhere, but the branch is on the line of the loop.
  if (loop?.some(testsPhase) && !loop.some(usesMemory)) return { kind: 'mbarrier', instruction: loop.at(-1) };
  // A warp runs on past the wait until it needs memory, and lanes wait ahead of it for the rest of their warp.
  const inStep = ({ sass }: Instruction) => sass?.effect !== 'memory' && sass?.effect !== 'control';
  const run = (instructions: Instruction[]) =>
    instructions.filter((_, at) => at < NEAR && instructions.slice(0, at).every(inStep));
  const behind = run(code.slice(Math.max(0, position - NEAR), position).reverse());
  const ahead = code[position]?.sass?.effect === 'other' ? run(code.slice(position, position + NEAR)) : [];
  const instruction = [...behind, ...ahead].find(waitsForCluster);
  return instruction && !onlyPolls(code, position) ? { kind: 'cluster barrier', instruction } : undefined;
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
