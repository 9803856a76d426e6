import { WARP_SIZE } from '../../../../protocol/coordinates';
import type { Frame } from '../../../../protocol/session';
import { getOrCreate, memoize } from '../../memoize';
import { successorsIn } from '../disassembly/flow';
import { type Instruction, positionOf } from '../disassembly/instructions';
import { type Wait, waitsForCluster, wideBarrierAt } from './waits';

/** Lanes of one warp at one instruction, as the analysis of one block needs them. */
export interface Lanes {
  /** Tells the warps of the block apart. */
  warp: number;
  pc: string;
  /** The function that holds `pc`, if it has been read. */
  code?: Instruction[];
  stack: Frame[];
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
function barrierNear({ code, pc }: Lanes): Barrier | undefined {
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

/** Thousands of warps share a few stacks, and a stack's first frame is its instruction. */
const wideWaitOf = memoize<Frame[], Map<Instruction[] | undefined, Wait | undefined>>(() => new Map());

/** What each group of lanes of one block waits for, if anything. */
export function waitsInBlock(block: Lanes[]): (Wait | undefined)[] {
  const barriers = barriersWaitedAt(block);
  const wide = block.map(({ code, pc, stack }) =>
    getOrCreate(wideWaitOf(stack), code, () => wideBarrierAt(code ?? [], positionOf(code ?? [], pc), stack)),
  );
  // The other blocks of a cluster are not in view, so its barrier holds unless a thread of this one has got past it.
  const isOpen = (barrier: Instruction, code: Instruction[]) => {
    const beyond = reachedOnlyThrough({ code, position: positionOf(code, barrier.address), arrived: true });
    return block.some(
      (other, at) =>
        other.code === code &&
        beyond.has(positionOf(code, other.pc)) &&
        (other.running || wide[at]?.instruction !== barrier),
    );
  };
  return block.map((lanes, at): Wait | undefined => {
    const { code = [], pc, running } = lanes;
    const [barrier, wait] = [barriers[at], wide[at]];
    if (running) return undefined;
    if (barrier) return { kind: 'barrier', instruction: barrier };
    if (wait)
      return wait.instruction && waitsForCluster(wait.instruction) && isOpen(wait.instruction, code) ? undefined : wait;
    const instruction = isDiverged(lanes, block) ? code[positionOf(code, pc)] : undefined;
    return instruction?.sass?.opcode === 'WARPSYNC' ? { kind: 'warp sync', instruction } : undefined;
  });
}

const isDiverged = (lanes: Lanes, block: Lanes[]) =>
  block.some(({ warp, pc }) => warp === lanes.warp && pc !== lanes.pc);

/** The barrier of the block at which each group waits, if it does. */
function barriersWaitedAt(block: Lanes[]): (Instruction | undefined)[] {
  const byPc = new Map(
    [...new Map(block.map((lanes) => [lanes.pc, lanes]))].map(([pc, lanes]) => [pc, barrierNear(lanes)]),
  );
  const near = block.map(({ pc }) => byPc.get(pc));
  const closed = new Map<Instruction | undefined, boolean>();
  return block.map((lanes, at) => {
    const barrier = near[at];
    if (!barrier || lanes.running) return undefined;
    const instruction = barrier.code[barrier.position];
    if (!barrier.arrived) return isDiverged(lanes, block) ? instruction : undefined;
    const isHeld = getOrCreate(closed, instruction, () => {
      const here = (position: number) =>
        near[position]?.arrived && near[position].code[near[position].position] === instruction;
      const [arrived, others] = [block.filter((_, other) => here(other)), block.filter((_, other) => !here(other))];
      return isClosed(barrier, arrived, others);
    });
    return isHeld ? instruction : undefined;
  });
}

/** Threads just past a barrier look the same whether it holds them or has let them go. The rest of the block tells. */
function isClosed(barrier: Barrier, arrived: Lanes[], others: Lanes[]): boolean {
  if (arrived.some(({ running }) => running)) return false;
  const expected = Number(barrier.code[barrier.position]?.sass?.operands[1]);
  if (expected > 0) return new Set(arrived.map(({ warp }) => warp)).size * WARP_SIZE < expected;
  const beyond = reachedOnlyThrough(barrier);
  const hasPassed = ({ code, pc }: Lanes) => code === barrier.code && beyond.has(positionOf(code, pc));
  return others.length > 0 && !others.some(hasPassed);
}

const beyondCache = new WeakMap<Instruction, Set<number>>();

/**
 * The instructions at which a thread proves that the barrier has opened: it was the last barrier on every path to them.
 * Empty if a loop leads back to it past no other, since those just past it may then be a round ahead.
 */
function reachedOnlyThrough({ code, position }: Barrier): Set<number> {
  const barrier = code[position] as Instruction;
  return getOrCreate(beyondCache, barrier, () => {
    const isBarrier = waitsForCluster(barrier) ? waitsForCluster : blocks;
    const afterOthers = code.flatMap((instruction, at) => (isBarrier(instruction) && at !== position ? [at + 1] : []));
    const elsewhere = reach(code, [0, ...afterOthers], isBarrier);
    const onward = reach(code, [position + 1], isBarrier);
    const unknowable = onward.has(position) || code.some(({ sass }) => /^(BRX|JMX)/.test(sass?.opcode ?? ''));
    return new Set(unknowable ? [] : [...onward].filter((at) => !elsewhere.has(at)));
  });
}

/** Follows the function's branches up to the next barriers. */
function reach(code: Instruction[], starts: number[], isBarrier: (instruction?: Instruction) => boolean): Set<number> {
  const reached = new Set(starts);
  const successors = successorsIn(code);
  for (const at of reached)
    if (!isBarrier(code[at]) || code[at]?.sass?.predicate) for (const next of successors(at)) reached.add(next);
  return reached;
}
