/** A value says how it is known. Only `available` may be shown as the truth. */
export type Value =
  | { state: 'available'; text: string }
  /** cuda-gdb printed `text`, but there is reason to doubt it. */
  | { state: 'unreliable'; text: string; reason: string }
  | { state: 'optimized-out' | 'unreadable' | 'error'; reason: string };
