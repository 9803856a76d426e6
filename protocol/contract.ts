import { z } from 'zod';
import { WarplensError } from './errors';

/**
 * The contract between the engine and its clients, the window and the command line. Each feature declares its
 * methods, topics and events in one file of this folder. Both sides pass these objects, never a name, and the
 * engine checks every call against the schema.
 */

/** A method of the engine that names a stop needs no session beside it: a stop's id is unique in the engine. */
export type Owner = 'engine' | 'session';

export interface Method<
  Schema extends z.ZodType = z.ZodType,
  Result = unknown,
  Progress = unknown,
  Of extends Owner = Owner,
> {
  readonly name: string;
  readonly owner: Of;
  readonly params: Schema;
  /** Carries types only. */
  readonly types?: { result: Result; progress: Progress };
}

/** A value that the engine, or each session, owns. A client that connects late, or reloads, gets the latest. */
export interface Topic<Value, Of extends Owner = Owner> {
  readonly name: string;
  readonly owner: Of;
  readonly initial: Value;
}

/** Something that happens and is not kept. */
export interface Notice<Payload> {
  readonly name: string;
  /** Carries types only. */
  readonly types?: { payload: Payload };
}

const methodOf =
  <Of extends Owner>(owner: Of) =>
  <Schema extends z.ZodType>(name: string, params: Schema) => ({
    returns: <Result = void, Progress = never>(): Method<Schema, Result, Progress, Of> => ({ name, owner, params }),
  });

const topicOf =
  <Of extends Owner>(owner: Of) =>
  <Value>(name: string, initial: Value): Topic<Value, Of> => ({ name, owner, initial });

export const method = methodOf('engine');
/** Refused unless the call names an open session. */
export const sessionMethod = methodOf('session');
export const topic = topicOf('engine');
export const sessionTopic = topicOf('session');

export const notice = <Payload>(name: string): Notice<Payload> => ({ name });

export function checked<Schema extends z.ZodType>(schema: Schema, params: unknown): z.output<Schema> {
  const parsed = schema.safeParse(params);
  if (!parsed.success) throw new WarplensError('bad-input', z.prettifyError(parsed.error).replaceAll('✖ ', ''));
  return parsed.data;
}

export interface CallOptions<Progress> {
  /** The id of the session that the call is about. A method that starts a session replaces this one. */
  session?: number;
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

/** A topic's new value, or a notice. `session` is set for the topics of a session. */
export type Broadcast = { kind: 'topic' | 'notice'; name: string; value: unknown; session?: number };
