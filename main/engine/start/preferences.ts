import { preferences, setPreference } from '../../../protocol/preferences';
import type { Feature } from '../engine';

const PREFIX = 'window.';

export const preferencesFeature: Feature = (engine) => {
  const publish = () => engine.publish(preferences, engine.store.withPrefix(PREFIX));
  publish();
  engine.handle(setPreference, ({ key, value }) => {
    engine.store.set(PREFIX + key, value);
    publish();
  });
};
