import { type BreakEvents, breakEvents, breakOn, setBreakOn } from '../../../../protocol/breakpoints';
import { ignoreRefusal } from '../../backends/cuda-gdb/connection';
import type { Feature } from '../../engine';
import type { Session } from '../session';

const SETTINGS = {
  kernelLaunch: { name: 'cuda break_on_launch', on: 'application', off: 'none' },
  apiError: { name: 'cuda api_failures', on: 'stop', off: 'ignore' },
};
const EVENTS = breakEvents.keyof().options;

const storeKey = (session: Session) => `breakOn.${session.state.workspace}`;
const stored = (session: Session) => session.store.get(storeKey(session), breakEvents.partial(), {});

/** Breaking on any kernel launch, and on a failed CUDA call. */
export const breakEventsFeature: Feature = (engine) => {
  const show = (session: Session, changes: Partial<BreakEvents>) =>
    session.publish(breakOn, { ...session.latest(breakOn), ...changes });
  const set = (session: Session, event: keyof BreakEvents, on: boolean) =>
    session.send(`-gdb-set ${SETTINGS[event].name} ${SETTINGS[event][on ? 'on' : 'off']}`);

  engine.onSession((session) => {
    session.hooks.loaded.push(() =>
      Promise.all(
        EVENTS.filter((event) => stored(session)[event]).map((event) =>
          set(session, event, true).then(() => show(session, { [event]: true }), ignoreRefusal),
        ),
      ),
    );
    session.gdb.on('settingChanged', (name, value) => {
      const event = EVENTS.find((candidate) => SETTINGS[candidate].name === name);
      if (event) show(session, { [event]: /^(application|system|all|stop)/.test(value) });
    });
  });

  engine.handle(setBreakOn, async (changes, { session }) => {
    for (const event of EVENTS) {
      const on = changes[event];
      if (on === undefined) continue;
      if (session.alive) await session.control.whilePaused(() => set(session, event, on));
      engine.store.set(storeKey(session), { ...stored(session), [event]: on });
      show(session, { [event]: on });
    }
  });
};
