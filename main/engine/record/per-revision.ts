import type { Trace } from './trace';

/** Computes once for each revision of a trace. */
export function perRevision<Value>(compute: (trace: Trace) => Value): (trace: Trace) => Value {
  const known = new WeakMap<Trace, { revision: number; value: Value }>();
  return (trace) => {
    const entry = known.get(trace);
    if (entry?.revision === trace.revision) return entry.value;
    const value = compute(trace);
    known.set(trace, { revision: trace.revision, value });
    return value;
  };
}
