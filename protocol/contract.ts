import type { z } from 'zod';

/**
 * The contract between the engine and its clients, the window and the command line. Each feature declares its
 * methods, topics and events in one file of this folder. Both sides pass these objects, never a name, and the
 * engine checks every call against the schema.
 */

export interface Method<Schema extends z.ZodType = z.ZodType, Result = unknown, Progress = unknown> {
  readonly name: string;
  readonly params: Schema;
  /** Carries types only. */
  readonly types?: { result: Result; progress: Progress };
}

/** A value that the engine owns. A client that connects late, or reloads, gets the latest. */
export interface Topic<Value> {
  readonly name: string;
  readonly initial: Value;
}

/** Something that happens and is not kept. */
export interface Notice<Payload> {
  readonly name: string;
  /** Carries types only. */
  readonly types?: { payload: Payload };
}

export function method<Schema extends z.ZodType>(name: string, params: Schema) {
  return { returns: <Result = void, Progress = never>(): Method<Schema, Result, Progress> => ({ name, params }) };
}

export const topic = <Value>(name: string, initial: Value): Topic<Value> => ({ name, initial });

export const notice = <Payload>(name: string): Notice<Payload> => ({ name });

export interface CallOptions<Progress> {
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}
