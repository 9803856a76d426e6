import { breakEvents, setBreakOn } from '../../../../protocol/breakpoints';
import { ignoreRefusal } from '../../backends/cuda-gdb/connection';
import type { Feature } from '../../engine';
import type { Session } from '../session';

const EVENTS = breakEvents.keyof().options;

const storeKey = (session: Session) => `breakOn.${session.state.workspace}`;
const stored = (session: Session) => session.store.get(storeKey(session), breakEvents.partial(), {});

/** Breaking on any kernel launch, and on a failed CUDA call. */
export const breakEventsFeature: Feature = (engine) => {
  engine.onSession((session) => {
    const restore = (event: (typeof EVENTS)[number]) =>
      stored(session)[event] && session.eventStops.choose(event, true).catch(ignoreRefusal);
    session.hooks.loaded.push(() => Promise.all(EVENTS.map(restore)));
  });

  engine.handle(setBreakOn, async (changes, { session }) => {
    for (const event of EVENTS) {
      const on = changes[event];
      if (on === undefined) continue;
      const choose = () => session.eventStops.choose(event, on, session.alive);
      await (session.alive ? session.control.whilePaused(choose) : choose());
      session.store.set(storeKey(session), { ...stored(session), [event]: on });
    }
  });
};
