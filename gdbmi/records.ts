/**
 * Lists drop the names of their items. In a tuple, a key that repeats holds the list of its values, and values
 * without a name stand under the empty key.
 */
export type MiValue = string | MiTuple | MiValue[];
export interface MiTuple {
  [key: string]: MiValue | undefined;
}

export interface MiResultRecord {
  kind: 'result';
  token?: number;
  /** done, running, connected, error or exit. */
  class: string;
  fields: MiTuple;
}

export interface MiAsyncRecord {
  kind: 'exec' | 'status' | 'notify';
  token?: number;
  class: string;
  fields: MiTuple;
}

/** `raw` is a line that is not MI: a start-up failure, a crash backtrace or the output of `shell`. */
export interface MiStreamRecord {
  kind: 'console' | 'target' | 'log' | 'raw';
  text: string;
}

export type MiRecord = MiResultRecord | MiAsyncRecord | MiStreamRecord | { kind: 'prompt' };

export function asTuple(value: MiValue | undefined): MiTuple | undefined {
  return typeof value === 'object' && !Array.isArray(value) ? value : undefined;
}

export function text(from: MiTuple | undefined, key: string): string | undefined {
  const value = from?.[key];
  return typeof value === 'string' ? value : undefined;
}

export function integer(from: MiTuple | undefined, key: string): number | undefined {
  const value = text(from, key);
  return value !== undefined && /^-?\d+$/.test(value) ? Number(value) : undefined;
}

export function tuple(from: MiTuple | undefined, key: string): MiTuple | undefined {
  return asTuple(from?.[key]);
}

/** The values under a key, whether it holds a list, repeats or stands once. */
export function list(from: MiTuple | undefined, key: string): MiValue[] {
  const value = from?.[key];
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}

export function tuples(from: MiTuple | undefined, key: string): MiTuple[] {
  return list(from, key).filter((value): value is MiTuple => asTuple(value) !== undefined);
}

export function texts(from: MiTuple | undefined, key: string): string[] {
  return list(from, key).filter((value) => typeof value === 'string');
}
