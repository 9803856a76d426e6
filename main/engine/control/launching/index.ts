import { launcherRank } from '../../../../protocol/launching';
import type { Engine, PerSession } from '../../engine';
import type { BreakpointTable } from '../breakpoints/table';
import { buildFeature } from './build';
import { childrenFeature } from './children';
import { configurationsFeature } from './configurations';
import { envFileWarningsFeature } from './env-file-warnings';
import { loadSymbolsLazily } from './lazy-symbols';
import { machinesFeature } from './machines';
import { rankOf } from './rank';
import { setupFeature } from './setup';

/** Where and how a program is started: other machines, launchers, Python, launch.json and the build step. */
export function launchingFeature(engine: Engine, tables: PerSession<BreakpointTable>): void {
  engine.publish(launcherRank, rankOf(engine.options.env));
  const parts = [
    machinesFeature,
    configurationsFeature,
    buildFeature,
    envFileWarningsFeature,
    childrenFeature,
    setupFeature,
  ];
  for (const part of parts) part(engine);
  engine.onSession((session) =>
    session.hooks.configure.push(() => session.driver.runsPython && loadSymbolsLazily(session, tables(session))),
  );
}
