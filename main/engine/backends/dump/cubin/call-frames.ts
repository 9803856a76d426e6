import { Cursor } from './cursor';

/** What became of a caller's register: it is intact, lost, or saved at this offset from the frame's address. */
export type RegisterRule = 'same' | 'undefined' | number;

/** How to get from an instruction of a function to its caller. */
export interface Unwinding {
  /** The frame's address in local memory, the CFA, is the stack pointer plus this. */
  frameSize: number;
  /** By the number of a general register. Optimised code says nothing of most. */
  rules: Map<number, RegisterRule>;
  /** The registers that it saves at any of its instructions. */
  saved: Set<number>;
}

/** The entry of `.debug_frame` for one function. */
export interface FrameDescription {
  address: number;
  size: number;
  common: number;
  program: Buffer;
}

export const STACK_POINTER = 1;
/** A register's number here has its class in the top byte. */
const GENERAL_REGISTERS = 5 << 24;
const CFA = {
  ...{ nop: 0, advance1: 2, advance2: 3, advance4: 4, offset: 5, restore: 6, undefined: 7, same: 8 },
  ...{ define: 0x0c, defineOffset: 0x0e, offsetSigned: 0x11 },
};

export function frameDescriptions(section: Buffer): FrameDescription[] {
  const descriptions: FrameDescription[] = [];
  for (const all = new Cursor(section); !all.done; ) {
    const { body, offsetBytes } = all.unit();
    const common = body.done ? Number.POSITIVE_INFINITY : body.integer(offsetBytes);
    if (common < section.length)
      descriptions.push({ common, address: body.integer(8), size: body.integer(8), program: body.rest() });
  }
  return descriptions;
}

/** Throws a RangeError for a rule that ptxas is not known to write, such as a frame pointer's. */
export function unwindingAt(section: Buffer, description: FrameDescription, address: number): Unwinding {
  const { body, offsetBytes } = new Cursor(section, description.common).unit();
  body.skip(offsetBytes);
  if (body.integer(1) !== 3 || body.string() !== '') throw new RangeError('Unknown call frame information.');
  const [codeFactor, dataFactor] = [body.uleb(), body.sleb(), body.uleb()];
  const result: Unwinding = { frameSize: 0, rules: new Map(), saved: new Set() };
  let initial = new Map<number, RegisterRule>();
  let at = description.address;
  const setRule = (register: number, rule: RegisterRule | undefined) => {
    const number = register - GENERAL_REGISTERS;
    if (typeof rule === 'number') result.saved.add(number);
    if (at > address) return;
    if (rule === undefined) result.rules.delete(number);
    else result.rules.set(number, rule);
  };
  const setFrameSize = (size: number) => {
    if (at <= address) result.frameSize = size;
  };
  for (const code of [body, new Cursor(description.program)]) {
    while (!code.done) {
      const op = code.integer(1);
      if (op >> 6 === 1) at += (op & 63) * codeFactor;
      else if (op >= CFA.advance1 && op <= CFA.advance4) at += code.integer(2 ** (op - CFA.advance1)) * codeFactor;
      else if (op === CFA.offset) setRule(code.uleb(), code.uleb() * dataFactor);
      else if (op === CFA.offsetSigned) setRule(code.uleb(), code.sleb() * dataFactor);
      else if (op === CFA.undefined || op === CFA.same) setRule(code.uleb(), op === CFA.same ? 'same' : 'undefined');
      else if (op === CFA.restore) {
        const register = code.uleb();
        setRule(register, initial.get(register - GENERAL_REGISTERS));
      } else if (op === CFA.defineOffset) setFrameSize(code.uleb());
      else if (op === CFA.define && code.uleb() === GENERAL_REGISTERS + STACK_POINTER) setFrameSize(code.uleb());
      else if (op !== CFA.nop) throw new RangeError(`The call frame instruction ${op} is not known.`);
    }
    initial = new Map(result.rules);
  }
  return result;
}
