import { z } from 'zod';
import { method, topic } from './contract';

/** What the window remembers for itself: layout, theme, a panel's options. Undefined until it has been loaded. */
export const preferences = topic<Record<string, unknown> | undefined>('preferences.values', undefined);

export const setPreference = method(
  'preferences.set',
  z.object({ key: z.string().min(1).max(4096), value: z.json() }),
).returns();
