import { WARP_SIZE } from '../../../../protocol/coordinates';
import { type Instruction, positionOf } from '../disassembly/instructions';

/** Lanes of one warp at one instruction, as the analysis of one block needs them. */
export interface Stand {
  /** Tells the warps of the block apart. */
  warp: number;
  pc: string;
  /** The function that holds `pc`, if it has been read. */
  code?: Instruction[];
  /** Known not to wait: it has faulted, or has just stepped or hit a breakpoint. */
  running: boolean;
}

interface Barrier {
  code: Instruction[];
  position: number;
  /** Whether the lanes have executed it, or still wait for the rest of their warp just ahead of it. */
  arrived: boolean;
}

/** Waiters have been seen up to 7 instructions past their barrier. */
const MAX_PAST = 16;

const blocks = (instruction: Instruction | undefined) =>
  instruction?.sass?.opcode === 'BAR' && instruction.sass.modifiers.some((name) => name === 'SYNC' || name === 'RED');

/** A warp runs on past a barrier until an instruction touches more than registers, and only there does it block. */
function barrierNear({ code, pc }: Stand): Barrier | undefined {
  const at = code ? positionOf(code, pc) : -1;
  if (!code || at < 0) return undefined;
  for (let position = at - 1; position >= at - MAX_PAST; position--) {
    if (blocks(code[position])) return { code, position, arrived: true };
    if (code[position]?.sass?.effect !== 'registers') break;
  }
  if (code[at]?.sass?.opcode !== 'WARPSYNC') return undefined;
  let position = at + 1;
  while (position < at + MAX_PAST && code[position]?.sass?.effect === 'registers') position++;
  return blocks(code[position]) ? { code, position, arrived: false } : undefined;
}

/** The barrier at which each stand of one block waits, if it does. */
export function barriersWaitedAt(stands: Stand[]): (Instruction | undefined)[] {
  const byPc = new Map(
    [...new Map(stands.map((stand) => [stand.pc, stand]))].map(([pc, stand]) => [pc, barrierNear(stand)]),
  );
  const near = stands.map(({ pc }) => byPc.get(pc));
  const verdicts = new Map<Instruction | undefined, boolean>();
  return stands.map((stand, at) => {
    const barrier = near[at];
    if (!barrier || stand.running) return undefined;
    const instruction = barrier.code[barrier.position];
    if (!barrier.arrived) {
      return stands.some(({ warp, pc }) => warp === stand.warp && pc !== stand.pc) ? instruction : undefined;
    }
    if (!verdicts.has(instruction)) {
      const here = (position: number) =>
        near[position]?.arrived && near[position].code[near[position].position] === instruction;
      const [arrived, others] = [stands.filter((_, other) => here(other)), stands.filter((_, other) => !here(other))];
      verdicts.set(instruction, isClosed(barrier, arrived, others));
    }
    return verdicts.get(instruction) ? instruction : undefined;
  });
}

/** Threads just past a barrier look the same whether it holds them or has let them go. The rest of the block tells. */
function isClosed(barrier: Barrier, arrived: Stand[], others: Stand[]): boolean {
  if (arrived.some(({ running }) => running)) return false;
  const expected = Number(barrier.code[barrier.position]?.sass?.operands[1]);
  if (expected > 0) return new Set(arrived.map(({ warp }) => warp)).size * WARP_SIZE < expected;
  const beyond = reachedOnlyThrough(barrier);
  const hasPassed = ({ code, pc }: Stand) => code === barrier.code && beyond.has(positionOf(code, pc));
  return others.length > 0 && !others.some(hasPassed);
}

const beyondCache = new WeakMap<Instruction, Set<number>>();

/**
 * The instructions at which a thread proves that the barrier has opened: it was the last barrier on every path to them.
 * Empty if a loop leads back to it past no other, since those just past it may then be a round ahead.
 */
function reachedOnlyThrough({ code, position }: Barrier): Set<number> {
  const barrier = code[position] as Instruction;
  let beyond = beyondCache.get(barrier);
  if (!beyond) {
    const afterOthers = code.flatMap((instruction, at) => (blocks(instruction) && at !== position ? [at + 1] : []));
    const elsewhere = reach(code, [0, ...afterOthers]);
    const onward = reach(code, [position + 1]);
    const unknowable = onward.has(position) || code.some(({ sass }) => /^(BRX|JMX)/.test(sass?.opcode ?? ''));
    beyond = new Set(unknowable ? [] : [...onward].filter((at) => !elsewhere.has(at)));
    beyondCache.set(barrier, beyond);
  }
  return beyond;
}

/** Follows the function's branches up to the next barriers. */
function reach(code: Instruction[], starts: number[]): Set<number> {
  const reached = new Set(starts);
  for (const at of reached) {
    const sass = code[at]?.sass;
    if (!sass || (blocks(code[at]) && !sass.predicate)) continue;
    const jumps = /^(BRA|JMP)$/.test(sass.opcode);
    const target = jumps ? /0x[0-9a-f]+$/.exec(sass.operands.at(-1) ?? '')?.[0] : undefined;
    if (target) reached.add(positionOf(code, target));
    const conditional = sass.predicate || (jumps && sass.operands.length > 1);
    if (conditional || !(jumps || /^(EXIT|RET)$/.test(sass.opcode))) reached.add(at + 1);
  }
  return reached;
}
