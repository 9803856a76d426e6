import type { Instruction } from './instructions';
import type { Sass } from './sass';

/** Between positions in one function. `to` is undefined where the target cannot be read. */
export interface Jump {
  from: number;
  to?: number;
}

export function jumpsOf(code: Instruction[]): Jump[] {
  const start = BigInt(code[0]?.address ?? 0);
  const size = BigInt(code[1]?.address ?? 16) - start;
  return code.flatMap(({ sass }, from) => {
    if (!sass || !/^(BRA|BRX|JM)/.test(sass.opcode)) return [];
    const digits = /^(BRA|JMP)$/.test(sass.opcode) ? /0x[\da-f]+$/.exec(sass.operands.at(-1) ?? '')?.[0] : undefined;
    if (!digits) return [{ from }];
    // Some versions give a target as an offset into the function.
    const target = BigInt(digits);
    return [{ from, to: Number((target < start ? target : target - start) / size) }];
  });
}

/** A branch or an exit may have its condition as an operand. */
export const isConditional = ({ predicate, opcode, operands }: Sass) =>
  predicate !== undefined || (opcode !== 'RET' && operands.length > (/^(BRA|JMP)$/.test(opcode) ? 1 : 0));

/** Gives the positions that can follow one, but for the targets that cannot be read. */
export function successorsIn(code: Instruction[]): (position: number) => number[] {
  const targets = new Map(jumpsOf(code).map(({ from, to }) => [from, to]));
  const fallsThrough = (sass?: Sass) => sass && (!/^(BRA|JMP|EXIT|RET)$/.test(sass.opcode) || isConditional(sass));
  return (at) =>
    [targets.get(at), fallsThrough(code[at]?.sass) ? at + 1 : undefined].filter((next) => next !== undefined);
}
