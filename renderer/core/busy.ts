let pending = 0;

/** Marks the page as busy until the returned function is called. Tests and benchmarks wait on `data-pending="0"`. */
export function markBusy(): () => void {
  const publish = (change: number) => {
    pending += change;
    document.documentElement.dataset.pending = String(pending);
  };
  let done = false;
  publish(1);
  return () => {
    if (!done) publish(-1);
    done = true;
  };
}

export const whileBusy = <T>(work: Promise<T>): Promise<T> => work.finally(markBusy());
