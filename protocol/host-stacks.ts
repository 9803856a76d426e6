import { z } from 'zod';
import { method } from './contract';
import { atStop, index, sourceLocation } from './coordinates';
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

const text = z.string().optional();
const located = z.object({ location: sourceLocation.optional() });
const site = located.extend({
  stack: z.array(z.object({ file: text, line: index.optional(), function: text, module: text })),
  excerpt: z.object({ firstLine: index, lines: z.array(z.string()) }).optional(),
  sourceWarning: text,
});
const pointer = z.object({
  offset: z.number(),
  allocation: located.extend({ bytes: z.number() }),
  tensor: located.extend({ offset: z.number(), bytes: z.number(), shape: z.array(z.number()).optional() }).optional(),
});
const argument = z.object({
  name: text,
  type: text,
  hex: text,
  value: text,
  pointers: z.array(pointer).optional(),
  get members() {
    return z.array(argument).optional();
  },
});
const launch = site.extend({
  arguments: z.array(argument),
  alternatives: z.array(site).optional(),
  capture: site.optional(),
  autograd: z.object({ forward: sourceLocation.optional(), backward: sourceLocation.optional() }).optional(),
});

/** A finding's launch in a file. It checks what a report would stumble on, and keeps the rest. */
export const storedLaunch = z.custom<FindingLaunch>((value) => launch.safeParse(value).success);
