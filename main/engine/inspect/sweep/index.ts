import { compareThreads } from '../../../../protocol/pins';
import { sweepThreads } from '../../../../protocol/sweep';
import type { Feature } from '../../engine';
import { compare, keepPins } from './pins';
import { sweep } from './sweep';

/** Values across threads: one expression in many, and all variables of a few. */
export const sweepFeature: Feature = (engine) => {
  engine.handle(sweepThreads, (request, { signal, progress }) =>
    sweep(engine.stop(request.stop), request, signal, progress),
  );
  engine.handle(compareThreads, (request, { signal }) => compare(engine, request, signal));
  keepPins(engine);
};
