import { residentThreads } from '../../../../protocol/resident-threads';
import type { Feature } from '../../engine';
import { readDumpAhead } from '../gpu-state';
import { findResidentThreads, onLineOfWait } from './resident-threads';

/** Every resident thread at once, and where it stands. */
export const threadsFeature: Feature = (engine) => {
  engine.onSession((session) => {
    session.control.placeFrames = onLineOfWait;
    session.hooks.configure.push(() => readDumpAhead(session));
  });
  engine.handle(residentThreads, ({ stop }, { progress }) => findResidentThreads(engine.stop(stop), progress));
};
