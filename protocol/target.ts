import { z } from 'zod';
import { baseName } from './coordinates';

/** Text that can be handed to a process. */
const argument = z.string().refine((value) => !value.includes('\0'), 'must not hold a NUL character');
const path = argument.min(1);

/** How to reach the machine that cuda-gdb runs on. Without one, it runs here. */
export const connection = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('ssh'), host: path }),
  z.object({ kind: z.literal('prefix'), command: path }),
]);
export type Connection = z.infer<typeof connection>;

export const machineName = (way: Connection) => (way.kind === 'ssh' ? way.host : way.command);

const common = z.object({
  connection: connection.optional(),
  /** The cuda-gdb to use, in place of the first that works. */
  debugger: path.optional(),
  /** Folders to look in for sources that are not where the debug information says. */
  sourceFolders: z.array(path).optional(),
});

const launchTarget = common.extend({
  kind: z.literal('launch'),
  program: path,
  args: z.array(argument).default([]),
  cwd: path.optional(),
  /** Applied after `envFile`; null removes a variable. */
  env: z.record(z.string(), argument.nullable()).default({}),
  envFile: path.optional(),
  stopAtEntry: z.boolean().optional(),
});

const attachTarget = common.extend({ kind: z.literal('attach'), pid: z.number().int().positive() });

const dumpTarget = common.extend({ kind: z.literal('dump'), path });

export const target = z.discriminatedUnion('kind', [launchTarget, attachTarget, dumpTarget]);
export type Target = z.infer<typeof target>;
export type TargetInput = z.input<typeof target>;
export type LaunchTarget = z.infer<typeof launchTarget>;
export type AttachTarget = z.infer<typeof attachTarget>;
export type DumpTarget = z.infer<typeof dumpTarget>;

/** What a target can do. The window asks this, not the target's kind. */
export interface Abilities {
  /** Can run, step and be written to. */
  live: boolean;
  /** The program's input and output go through our terminal. */
  terminal: boolean;
  /** Ending the session leaves the program running. */
  detaches: boolean;
  hostThreads: boolean;
}

export function targetTitle(described: Target): string {
  if (described.kind === 'attach') return `process ${described.pid}`;
  if (described.kind === 'dump') return baseName(described.path);
  return [baseName(described.program), ...described.args].join(' ');
}
