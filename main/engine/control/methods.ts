import { WarplensError } from '../../../protocol/errors';
import { startAgain } from '../../../protocol/launching';
import {
  endSession,
  leaveSession,
  pause,
  restartSession,
  resume,
  select,
  stackFrames,
  startSession,
} from '../../../protocol/session';
import type { Feature } from '../engine';
import { reloaded } from '../workspace/launch-json/reload';
import { listFrames } from './stack';

/** Starting and ending, run control, the selection and the stack. */
export const sessionFeature: Feature = (engine) => {
  engine.handle(
    startSession,
    async ({ target, run }, { session }) => (await engine.startSession(target, run, session)).id,
  );
  engine.handle(startAgain, async ({ target, run }, { session }) => {
    await engine.call(startSession, { target: await reloaded(engine, target), run }, { session: session?.id });
  });
  engine.handle(restartSession, async (_, { session }) => {
    const { typedEnv } = session;
    const target = await reloaded(engine, session.target);
    const again = target.kind === 'launch' ? { ...target, env: { ...target.env, ...typedEnv } } : target;
    Object.assign((await engine.startSession(again, true, session)).typedEnv, typedEnv);
  });
  engine.handle(endSession, (_, { session }) => session.end());
  engine.handle(leaveSession, (_, { session }) =>
    // With the last one go the connections to other machines.
    engine.sessions.every((open) => open === session) ? engine.close() : session && engine.closeSession(session),
  );
  engine.handle(pause, (_, { session }) => session.control.pause());

  engine.handle(resume, ({ action }, { session }) => {
    return session.state.status === 'ready' ? session.run() : session.control.resume(action);
  });

  engine.handle(select, ({ stop, thread, frame }) => {
    const session = engine.sessionAt(stop);
    if (thread.kind === 'host' && !session.state.abilities.hostThreads) {
      throw new WarplensError('unsupported', 'A GPU dump holds no host threads.');
    }
    return session.control.select(engine.stop(stop), thread, frame);
  });

  engine.handle(stackFrames, async ({ stop, thread, from, count }, { signal }) => {
    const at = engine.stop(stop);
    const frames = await engine
      .sessionAt(stop)
      .control.placeFrames(at, thread, await listFrames(at, thread, from, count + 1, { signal }));
    return { frames: frames.slice(0, count), more: frames.length > count };
  });
};
