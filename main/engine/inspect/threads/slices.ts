import type { ExclusiveTransaction, TransactionOptions } from '../../backends/cuda-gdb/connection';
import type { SessionCore } from '../../control/session-core';
import type { Stop } from '../../control/stop';
import { memoize } from '../../memoize';

/** A step that is pressed during a slice waits for it, so a slice is a small part of a step's 40 ms or more. */
const SLICE_MS = 8;
/** After one step, another is likely. */
const STEPPING_SLICE_MS = 2;
/** A dump cannot step, so only clicks wait. */
const DUMP_SLICE_MS = 25;
/** On a slow link a slice works for this many round trips, or the link would take most of the time. */
const ROUND_TRIPS_PER_SLICE = 3;
const MAX_SLICE_MS = 200;
const MAX_GROWTH = 4;
const SLOW_LINK_MS = 20;
/** Enough for the parts of a divergent warp. */
const FIRST_SLICE_ON_SLOW_LINK = 8;

/** The quickest answer so far. */
const linkOf = memoize<SessionCore, { roundTripMs: number }>(() => ({ roundTripMs: Number.POSITIVE_INFINITY }));

/**
 * Asks about each item, pipelined, in turns short enough that nothing more urgent waits long. `ask` must send
 * something, since its time sizes the next turn; what depends on the focus it must send before it first awaits.
 */
export async function inSlices<Item, Result>(
  stop: Stop,
  items: readonly Item[],
  ask: (tx: ExclusiveTransaction, item: Item) => Promise<Result>,
  options: TransactionOptions,
): Promise<Result[]> {
  const link = linkOf(stop.session);
  const liveMs = stop.info.reason === 'step' ? STEPPING_SLICE_MS : SLICE_MS;
  const sliceMs = stop.session.state.abilities.live ? liveMs : DUMP_SLICE_MS;
  const results: Result[] = [];
  let size = link.roundTripMs > SLOW_LINK_MS && Number.isFinite(link.roundTripMs) ? FIRST_SLICE_ON_SLOW_LINK : 2;
  while (results.length < items.length) {
    const slice = items.slice(results.length, results.length + size);
    await stop.exclusive(async (tx) => {
      const start = performance.now();
      const answers = slice.map((item) =>
        ask(tx, item).finally(() => {
          link.roundTripMs = Math.min(link.roundTripMs, performance.now() - start);
        }),
      );
      results.push(...(await Promise.all(answers)));
      const worked = Math.max(performance.now() - start - link.roundTripMs, 0.1);
      const budget = Math.min(MAX_SLICE_MS, Math.max(sliceMs, link.roundTripMs * ROUND_TRIPS_PER_SLICE));
      size = Math.max(1, Math.round(slice.length * Math.min(MAX_GROWTH, budget / worked)));
    }, options);
  }
  return results;
}
