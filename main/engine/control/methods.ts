import { threadKey } from '../../../common/coordinates';
import type { Focus } from '../../../protocol/coordinates';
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
import { listFrames } from '../backends/cuda-gdb/frames';
import type { Feature } from '../engine';
import { reloaded } from '../workspace/launch-json/reload';
import type { Session } from './session';

/** Starting and ending, run control, the selection and the stack. */
export const sessionFeature: Feature = (engine) => {
  engine.onSession(tellWhenStepLeavesWarp);
  engine.handle(
    startSession,
    async ({ target, run }, { session }) => (await engine.startSession(target, run, session)).id,
  );
  engine.handle(startAgain, async ({ target, run }, { session }) => {
    await engine.call(startSession, { target: await reloaded(engine, target), run }, { session: session?.id });
  });
  engine.handle(restartSession, (_, { session }) =>
    engine.call(startAgain, { target: session.target }, { session: session.id }),
  );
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
    const { session } = engine.stop(stop);
    if (thread.kind === 'host' && !session.state.abilities.hostThreads) {
      throw new WarplensError('unsupported', 'A GPU dump holds no host threads.');
    }
    return session.control.select(engine.stop(stop), thread, frame);
  });

  engine.handle(stackFrames, async ({ stop, thread, from, count }, { signal }) => {
    const frames = await listFrames(engine.stop(stop), thread, from, count + 1, { signal });
    return { frames: frames.slice(0, count), more: frames.length > count };
  });
};

/** A warp can exit in a step, and cuda-gdb then moves on to another without a word. */
function tellWhenStepLeavesWarp(session: Session): void {
  let from: Focus | undefined;
  session.control.beforeStep.push((_send, _action, { thread }) => {
    from = thread;
  });
  session.control.filters.push(async ({ info }) => {
    const { reason, thread } = info;
    if (reason !== 'step' || from?.kind !== 'gpu' || thread.kind !== 'gpu') return undefined;
    if (threadKey(from) !== threadKey(thread) && (from.sm !== thread.sm || from.warp !== thread.warp))
      info.description = 'Stopped after a step, in another warp';
    return undefined;
  });
  session.on('stopped', () => {
    from = undefined;
  });
}
