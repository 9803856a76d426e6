import { threadCensus } from '../../../../protocol/census';
import type { Feature } from '../../engine';
import { takeCensus } from './census';

/** Every resident thread at once: where each stands, and what an expression is in each. */
export const threadsFeature: Feature = (engine) => {
  engine.handle(threadCensus, ({ stop }, { progress }) => takeCensus(engine.stop(stop), progress));
};
