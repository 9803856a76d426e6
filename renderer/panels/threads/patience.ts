import { sessionState } from '../../../protocol/session';
import { latest, listen } from '../../core/bridge';
import { IDLE_MS } from '../../core/query';

/** Long enough for the source and the variables to have asked first. */
const HEAD_START_MS = 30;

let quietAt = 0;
let lastHalt = latest(sessionState)?.stop?.halt;
listen(sessionState, (session) => {
  const { stop } = session ?? {};
  if (stop && stop.halt !== lastHalt) quietAt = performance.now() + (stop.reason === 'step' ? IDLE_MS : HEAD_START_MS);
  lastHalt = stop?.halt;
});

/** How long work on many threads should still wait. After a step, another is likely to follow. */
export const untilQuietMs = () => Math.max(0, quietAt - performance.now());
