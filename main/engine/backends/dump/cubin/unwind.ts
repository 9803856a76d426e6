import { bothKnown, Known } from '../../../../../protocol/typed-values';
import { Declined, knownOfMemory } from '../../../model/device-frame';
import { type GpuState, Presence, type RegisterFile } from '../../../model/gpu-state';
import { STACK_POINTER, type Unwinding } from './call-frames';
import { REGISTER_CLASS, type RegisterMap } from './register-map';

/** 32 bits for each of some threads, and how they are known. */
export interface Words {
  words: Uint32Array;
  known: Uint8Array;
}

/** A call that a frame is waiting for, directly or not. */
export interface Callee {
  unwinding?: Unwinding;
  registerMap?: RegisterMap;
}

/** Of `CUDBGException_t`. */
const WARP_ASSERT = 12;

/** The registers of one frame, which its callees have kept, saved on the stack or overwritten. */
export class FrameRegisters {
  /**
   * `callees` begins with the innermost. `belowDriver` says that the threads' registers are those of the driver's
   * code, which reports an assertion or prints, and does not say where it keeps its caller's.
   */
  constructor(
    private readonly state: GpuState,
    private readonly callees: () => Callee[],
    private readonly belowDriver: boolean,
  ) {}

  async read(file: RegisterFile, number: number, cells: Uint32Array): Promise<Words> {
    const callees = this.callees();
    if (callees.length === 0) return this.innermost(file, number, cells);
    if (file !== 'register') return lacking(Known.overwritten, cells);
    if (number === STACK_POINTER) return this.onStack(0, cells);
    let isSure = true;
    for (const [depth, { unwinding, registerMap }] of [...callees.entries()].reverse()) {
      if (!unwinding) throw new Declined('A call does not say how it is unwound.');
      const rule = unwinding.rules.get(number);
      if (rule === 'undefined') return lacking(Known.overwritten, cells);
      if (typeof rule === 'number') {
        const address = await this.stackPointerPlus(frameSizes(callees.slice(0, depth + 1)) + rule, cells);
        return doubted(await this.fromLocalMemory(address, cells), isSure);
      }
      // A function that never returns has no need to save what it uses.
      if (!rule || (!unwinding.saved.has(number) && uses(registerMap, number))) isSure = false;
    }
    return doubted(await this.innermost(file, number, cells), isSure);
  }

  /** The address in local memory that is `offset` above this frame's stack pointer. */
  onStack(offset: number, cells: Uint32Array): Promise<Words> {
    return this.stackPointerPlus(frameSizes(this.callees()) + offset, cells);
  }

  async fromLocalMemory(addresses: Words, cells: Uint32Array): Promise<Words> {
    const { values, presence } = await this.state.memory('local', widened(addresses.words), 4, cells);
    const words = new Uint32Array(values.buffer, values.byteOffset, cells.length);
    return { words, known: bothKnown(addresses.known, knownOfMemory(presence)) };
  }

  private async stackPointerPlus(offset: number, cells: Uint32Array): Promise<Words> {
    const { words, known } = await this.innermost('register', STACK_POINTER, cells);
    return { words: words.map((word) => word + offset), known };
  }

  private async innermost(file: RegisterFile, number: number, cells: Uint32Array): Promise<Words> {
    const { values, presence } = await this.state.registers(file, number, cells);
    const known = new Uint8Array(cells.length);
    for (let at = 0; at < known.length; at++) {
      if (presence[at] !== Presence.present) known[at] = Known.noSuchRegister;
      else if (this.belowDriver || this.state.exceptionOf[cells[at] as number] === WARP_ASSERT)
        known[at] = Known.belowUnknownCall;
    }
    return { words: values, known };
  }
}

export const lacking = (known: number, cells: Uint32Array): Words => ({
  words: new Uint32Array(cells.length),
  known: new Uint8Array(cells.length).fill(known),
});

export const doubted = ({ words, known }: Words, isSure: boolean, doubt: number = Known.belowUnknownCall): Words => ({
  words,
  known: isSure ? known : known.map((own) => Math.max(own, doubt)),
});

export function widened(low: Uint32Array, high?: Uint32Array): BigUint64Array {
  const halves = new Uint32Array(2 * low.length);
  for (let at = 0; at < low.length; at++) {
    halves[2 * at] = low[at] as number;
    if (high) halves[2 * at + 1] = high[at] as number;
  }
  return new BigUint64Array(halves.buffer);
}

const frameSizes = (callees: Callee[]) =>
  callees.reduce((sum, { unwinding }) => {
    if (!unwinding) throw new Declined('A call does not say how it is unwound.');
    return sum + unwinding.frameSize;
  }, 0);

const uses = (map: RegisterMap | undefined, number: number) =>
  [...(map?.values() ?? [])].flat().some(({ kind, at }) => kind === REGISTER_CLASS.full && at === number);
