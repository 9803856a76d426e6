import { launcherRank } from '../../../../protocol/launching';
import type { Feature } from '../../engine';
import { buildFeature } from './build';
import { childrenFeature } from './children';
import { configurationsFeature } from './configurations';
import { envFileWarningsFeature } from './env-file-warnings';
import { lazySymbolsFeature } from './lazy-symbols';
import { machinesFeature } from './machines';
import { rankOf } from './rank';
import { setupFeature } from './setup';

/** Where and how a program is started: other machines, launchers, Python, launch.json and the build step. */
export const launchingFeature: Feature = (engine) => {
  engine.publish(launcherRank, rankOf(engine.options.env));
  const parts = [
    machinesFeature,
    configurationsFeature,
    buildFeature,
    envFileWarningsFeature,
    childrenFeature,
    lazySymbolsFeature,
    setupFeature,
  ];
  for (const part of parts) part(engine);
};
