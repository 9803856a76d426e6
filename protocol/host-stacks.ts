import { z } from 'zod';
import { method } from './contract';
import { atStop, index } from './coordinates';
import type { FindingLaunch, StackLine } from './findings';

/** A host thread's Python frames, innermost first. Empty if it has none. */
export const pythonStack = method(
  'python.frames',
  atStop.extend({ thread: z.object({ kind: z.literal('host'), id: index }) }),
).returns<StackLine[]>();

/** The launch of a kernel that is on the GPU, by cuda-gdb's number for it. Undefined if the trace has none that fits. */
export const launchOfKernel = method('trace.launchOfKernel', atStop.extend({ kernel: index })).returns<
  FindingLaunch | undefined
>();
