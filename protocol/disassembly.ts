import { method } from './contract';
import { atStop, hexAddress, type SourceLocation, threadRef } from './coordinates';

export interface ListedInstruction {
  address: string;
  /** Such as "@!P0". */
  guard?: string;
  mnemonic: string;
  operands: string;
  /** The innermost source line. */
  location?: SourceLocation;
  /** Where a branch or a call goes, if the instruction says so. */
  target?: string;
}

/** A function, or the part of a long one that lies around the address asked for. */
export interface Listing {
  function?: string;
  /** The address of the function's first instruction. */
  start: string;
  instructions: ListedInstruction[];
  /** The nearest instructions of the function that are left out. */
  earlier?: string;
  later?: string;
}

/** `thread` says whose code it is: a kernel's or the host's. */
export const disassemble = method(
  'disassembly.list',
  atStop.extend({ thread: threadRef, address: hexAddress }),
).returns<Listing>();

/** The instruction at which this thread's own warp has faulted, if it has and the GPU recorded it. */
export const warpFault = method('disassembly.warpFault', atStop.extend({ thread: threadRef })).returns<
  string | undefined
>();

/** Does ahead of time the disassembling that cuda-gdb would do in the first step of the selected device function. */
export const prepareStep = method('disassembly.prepareStep', atStop).returns();
