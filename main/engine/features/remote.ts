import { answerPrompt } from '../../../protocol/remote';
import type { Feature } from '../engine';
import { promptTakers } from '../hosts/remote/askpass';

export const remoteFeature: Feature = (engine) => {
  engine.handle(answerPrompt, ({ id, answer }) => promptTakers(engine).get(id)?.(answer));
};
