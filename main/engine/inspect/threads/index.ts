import { threadCensus } from '../../../../protocol/census';
import { compareThreads } from '../../../../protocol/pins';
import { sweepThreads } from '../../../../protocol/sweep';
import type { Feature } from '../../engine';
import { takeCensus } from './census';
import { compare } from './compare';
import { sweep } from './sweep';

/** Every resident thread at once: where each stands, and what an expression is in each. */
export const threadsFeature: Feature = (engine) => {
  engine.handle(threadCensus, ({ stop }, { progress }) => takeCensus(engine.stop(stop), progress));
  engine.handle(sweepThreads, (request, context) => sweep(engine.stop(request.stop), request, context));
  engine.handle(compareThreads, ({ stop, threads }, { signal }) => compare(engine.stop(stop), threads, signal));
};
