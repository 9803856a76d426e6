import { collectFindings, explainHang, saveDump } from '../../../protocol/findings';
import type { Session } from '../control/session';
import type { Feature } from '../engine';
import { liveTrace } from '../record/live';
import { grantedOutput } from '../workspace/granted-files';
import { sampleHang } from './evidence/hang';
import { sessionFindings } from './findings';
import { serveRunToNan } from './run-to-nan';
import { saveGpuDump } from './save-dump';
import { doubtAssertedRegisters } from './watch/device-faults';
import { watchApiErrors } from './watch/failed-calls';
import { watchHiddenFaults } from './watch/hidden-faults';
import { watchStops } from './watch/stops';
import { watchTrace } from './watch/trace';
import { findUnreportedExceptions } from './watch/unreported-exceptions';

/** Device faults, hangs, host crashes and failed calls. */
export const findingsFeature: Feature = (engine) => {
  const sampling = new WeakMap<Session, Promise<void>>();
  engine.onSession((session) => {
    const posted = sessionFindings(session);
    const live = liveTrace(session);
    watchStops(session, live);
    watchTrace(session, live);
    watchApiErrors(session);
    watchHiddenFaults(session, live);
    findUnreportedExceptions(session);
    doubtAssertedRegisters(session);
    session.on('resumed', () => posted.post('hang', []));
  });

  serveRunToNan(engine);

  engine.handle(collectFindings, (_, { session }) => sessionFindings(session).collect());

  engine.handle(explainHang, ({ afterSeconds }, { session }) => {
    const posted = sessionFindings(session);
    // A second asking joins the first, whose samples it would otherwise cut short.
    const work =
      sampling.get(session) ??
      sampleHang(session, afterSeconds)
        .then((finding) => posted.post('hang', finding ? [finding] : []))
        .finally(() => sampling.delete(session));
    sampling.set(session, work);
    posted.track(
      'Watching the threads',
      work.catch(() => {}),
    );
    return work;
  });

  engine.handle(saveDump, async ({ stop, path }, { signal }) => {
    const output = await grantedOutput(engine, { path, kind: 'gpu-dump' });
    await saveGpuDump(engine.stop(stop), output, signal);
  });
};
