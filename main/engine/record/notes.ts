import { z } from 'zod';
import { index, sourceLocation } from '../../../protocol/coordinates';
import type { FindingKind } from '../../../protocol/findings';
import { storedLaunch } from '../../../protocol/host-stacks';
import { traceOrigin } from '../../../protocol/trace';

const frame = z.object({ function: z.string().optional(), location: sourceLocation.optional() });
export type ResolvedFrame = z.infer<typeof frame>;

const mapOf = <Value>(value: z.ZodType<Value, Value>) =>
  z.codec(z.record(z.string(), value), z.map(z.string(), value), {
    decode: (entries) => new Map(Object.entries(entries)),
    encode: (map) => Object.fromEntries(map),
  });

const finding = z.object({
  kind: z.custom<FindingKind>((kind) => typeof kind === 'string'),
  summary: z.string(),
  advice: z.string(),
  evidence: z.array(z.string()),
  note: z.literal(true).optional(),
  kernel: z.string().optional(),
  location: sourceLocation.optional(),
  api: z.object({ call: z.string(), code: z.number(), name: z.string(), handled: z.boolean().optional() }).optional(),
  count: index.optional(),
  launch: storedLaunch.optional(),
});

/** What Warplens knows of a run besides the tracer's records. A saved trace holds it as JSON. */
export const notesSchema = z.object({
  title: z.string(),
  origin: traceOrigin,
  warnings: z.array(z.string()),
  exit: z.object({ exitCode: z.number().optional(), signal: z.string().optional() }).optional(),
  /** By mangled name. */
  names: mapOf(z.string()),
  /** By "MODULE+0xOFFSET": the functions at a return address, the innermost inlined one first. */
  frames: mapOf(z.array(frame)),
  /** By "FUNCTION RESULT": the driver's reason for each such failure, in order. */
  reasons: mapOf(z.array(z.string())),
  /** What cuda-gdb said that belongs to no call, and how many calls came before. */
  messages: z.array(z.object({ after: index, text: z.string() })),
  stops: z.array(z.object({ after: index, label: z.string(), finding: z.boolean() })),
  /** The notes that were saved are damaged, and these stand in for them. */
  lost: z.literal(true).optional(),
  /** Warplens ended the program early. */
  interrupted: z.literal(true).optional(),
  /** The process whose records these are, in a run without the debugger. */
  pid: index.optional(),
  /** What the run's other logs held, and what each lacked. A process that calls exec has one for each program. */
  others: z
    .array(z.object({ pid: index, program: z.string(), findings: z.array(finding), incomplete: z.string().optional() }))
    .optional(),
});
export type Notes = z.output<typeof notesSchema>;

export const newNotes = (title: string, origin: Notes['origin']): Notes => ({
  title,
  origin,
  warnings: [],
  names: new Map(),
  frames: new Map(),
  reasons: new Map(),
  messages: [],
  stops: [],
});
