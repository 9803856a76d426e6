import { collectFindings, findingsState } from '../../../../protocol/findings';
import type { Feature } from '../../engine';
import { findingsBoard } from './board';

export const findingsFeature: Feature = (engine) => {
  engine.handle(collectFindings, () => findingsBoard(engine.requireSession()).collect());
  engine.onSession((session) => engine.publish(findingsState, findingsBoard(session).state));
};
