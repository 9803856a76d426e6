/** Runs `action` once, `ms` after the first of a burst of calls. */
export function throttled(ms: number, action: () => void): () => void {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    setTimeout(() => {
      waiting = false;
      action();
    }, ms).unref();
  };
}
