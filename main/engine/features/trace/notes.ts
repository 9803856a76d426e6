import { z } from 'zod';
import { index, sourceLocation } from '../../../../protocol/coordinates';
import { traceOrigin } from '../../../../protocol/trace';

const frame = z.object({ function: z.string().optional(), location: sourceLocation.optional() });
export type ResolvedFrame = z.infer<typeof frame>;

const mapOf = <Value>(value: z.ZodType<Value, Value>) =>
  z.codec(z.record(z.string(), value), z.map(z.string(), value), {
    decode: (entries) => new Map(Object.entries(entries)),
    encode: (map) => Object.fromEntries(map),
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
