import { collectFindings, explainHang, findingsState, saveDump } from '../../../../protocol/findings';
import type { Session } from '../../control/session';
import type { Feature } from '../../engine';
import { assertGranted } from '../../workspace/granted-files';
import { watchApiErrors } from './api/watch';
import { findingsBoard } from './board';
import { doubtAssertedRegisters } from './device/watch';
import { sampleHang } from './hang/collect';
import { findUnreportedExceptions } from './hidden/unreported';
import { watchHiddenFaults } from './hidden/watch';
import { saveGpuDump } from './save-dump';
import { watchStops } from './stops';

/** Device faults, hangs, host crashes and failed calls. */
export const findingsFeature: Feature = (engine) => {
  const sampling = new WeakMap<Session, Promise<void>>();
  engine.onSession((session) => {
    const board = findingsBoard(session);
    engine.publish(findingsState, board.state);
    watchStops(session);
    watchApiErrors(session);
    watchHiddenFaults(session);
    findUnreportedExceptions(session);
    doubtAssertedRegisters(session);
    session.on('resumed', () => board.post('hang', []));
  });

  engine.handle(collectFindings, () => findingsBoard(engine.requireSession()).collect());

  engine.handle(explainHang, ({ afterSeconds }) => {
    const session = engine.requireSession();
    const board = findingsBoard(session);
    // A second asking joins the first, whose samples it would otherwise cut short.
    const work =
      sampling.get(session) ??
      sampleHang(session, afterSeconds)
        .then((finding) => board.post('hang', finding ? [finding] : []))
        .finally(() => sampling.delete(session));
    sampling.set(session, work);
    board.track(
      'Watching the threads',
      work.catch(() => {}),
    );
    return work;
  });

  engine.handle(saveDump, ({ stop, path }, { signal }) => {
    assertGranted(engine, path);
    return saveGpuDump(engine.stop(stop), path, signal);
  });
};
