import { useMemo } from 'react';
import type { z } from 'zod';
import { create } from 'zustand';
import { preferences, setPreference } from '../../protocol/preferences';
import { latest, useTopic } from './bridge';
import { act } from './messages';

/** What this window has set, so that a control changes at once and does not wait for the file. */
const useOwn = create<Record<string, string>>(() => ({}));

export function readPreference<T>(key: string, schema: z.ZodType<T>, fallback: T): T {
  const own = useOwn.getState()[key];
  const parsed = schema.safeParse(own === undefined ? latest(preferences)?.[key] : JSON.parse(own));
  return parsed.success ? parsed.data : fallback;
}

export function writePreference(key: string, value: unknown): void {
  const json = JSON.stringify(value);
  useOwn.setState({ [key]: json });
  void act(setPreference, { key, value: JSON.parse(json) });
}

/** State that survives a restart. To keep it for one program, put the session's `workspace` in the key. */
export function usePreference<T>(key: string, schema: z.ZodType<T>, fallback: T): [T, (value: T) => void] {
  const own = useOwn((values) => values[key]);
  const stored = useTopic(preferences, (values) => JSON.stringify(values?.[key]));
  const json = own ?? stored;
  const parsed = useMemo(() => schema.safeParse(json === undefined ? undefined : JSON.parse(json)), [json, schema]);
  return [parsed.success ? parsed.data : fallback, (value) => writePreference(key, value)];
}
