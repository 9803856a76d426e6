import { launcherRank } from '../../../../protocol/launching';
import type { Engine, PerSession } from '../../engine';
import type { BreakpointTable } from '../breakpoints/table';
import { buildForSession } from './build';
import { followChild, listChildren } from './children';
import { configurationsFeature } from './configurations';
import { warnOfEnvFile } from './env-file-warnings';
import { loadSymbolsLazily } from './lazy-symbols';
import { machinesFeature } from './machines';
import { rankOf } from './rank';
import { applySetup } from './setup';

/** Where and how a program is started: other machines, launchers, Python, launch.json and the build step. */
export function launchingFeature(engine: Engine, tables: PerSession<BreakpointTable>): void {
  engine.publish(launcherRank, rankOf(engine.options.env));
  machinesFeature(engine);
  configurationsFeature(engine);
  engine.onSession((session) => {
    const { target, hooks } = session;
    if (target.kind === 'launch') {
      if (target.build) hooks.connected.unshift(() => buildForSession(session, target));
      hooks.configure.push(() => warnOfEnvFile(engine, session.host, target));
      if (target.followChild) followChild(session, target.followChild);
      else listChildren(session);
    }
    applySetup(session);
    hooks.configure.push(() => session.driver.runsPython && loadSymbolsLazily(session, tables(session)));
  });
}
