import { compareThreads } from '../../../../protocol/pins';
import { residentThreads } from '../../../../protocol/resident-threads';
import { sweepThreads } from '../../../../protocol/sweep';
import type { Feature } from '../../engine';
import { compare } from './compare';
import { findResidentThreads } from './resident-threads';
import { sweep } from './sweep';

/** Every resident thread at once: where each stands, and what an expression is in each. */
export const threadsFeature: Feature = (engine) => {
  engine.handle(residentThreads, ({ stop }, { progress }) => findResidentThreads(engine.stop(stop), progress));
  engine.handle(sweepThreads, (request, context) => sweep(engine.stop(request.stop), request, context));
  engine.handle(compareThreads, ({ stop, threads }, { signal }) => compare(engine, engine.stop(stop), threads, signal));
};
