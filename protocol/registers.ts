import { z } from 'zod';
import { method } from './contract';
import { atStop, type GpuFocus, threadRef } from './coordinates';

export type RegisterGroup = 'special' | 'general' | 'predicate' | 'uniform' | 'uniform-predicate';

export interface Register {
  name: string;
  group: RegisterGroup;
  /** Hexadecimal. Absent where cuda-gdb has no value. */
  bits?: string;
  /** What cuda-gdb adds, such as a symbol or the flags that are set, or says in place of a value. */
  note?: string;
}

/** The registers that the thread has been given, as the hardware holds them: those of its innermost frame. */
export const readRegisters = method('registers.read', atStop.extend({ thread: threadRef })).returns<Register[]>();

export type LaneRegister = { thread: GpuFocus; bits: string } | { unavailable: string };

/** One register in each of the 32 lanes of the thread's warp. */
export const readRegisterInLanes = method(
  'registers.readInLanes',
  atStop.extend({ thread: threadRef, name: z.string().regex(/^(U?[RP]\d{1,3}|pc)$/) }),
).returns<LaneRegister[]>();
