import { z } from 'zod';
import { baseName } from '../../../../common/paths';
import { targetTitle } from '../../../../common/target-names';
import { WarplensError } from '../../../../protocol/errors';
import type { SavedRun } from '../../../../protocol/run';
import {
  cancelRun,
  forgetRun,
  openRun,
  type RunPlace,
  type RunTracks,
  recentRuns,
  recordAgain,
  runInProgress,
  runPlace,
  runTimeline,
  showProcess,
} from '../../../../protocol/saved-run';
import { sourceOrigin } from '../../../../protocol/sources';
import type { Session } from '../../control/session';
import { recordRun } from '../../diagnose/run/record';
import { readWholeRun } from '../../diagnose/whole-run';
import { Engine, type Feature } from '../../engine';
import type { Host } from '../../hosts/host';
import { pathResolver } from '../../hosts/paths';
import type { OpenTraces } from '../../record/shown';
import { spansOf } from '../../record/spans';
import { overviewOf } from './overview';
import { ShownRun } from './shown-run';

const RECENT_KEY = 'recentRuns';
const MAX_RECENT = 5;

interface Opening {
  label: string;
  machine: Omit<RunPlace, 'path'>;
  /** Ended once the run has been read. */
  replaced: Session | undefined;
  /** Its folder goes with the host. */
  temporary: boolean;
  read(worker: Engine, host: Host, signal: AbortSignal): Promise<{ path: string; run: SavedRun }>;
}

/** Opens a saved run for the window, or records one. */
export function savedRunFeature(engine: Engine, traces: OpenTraces, addFeatures: Feature): void {
  let open: { run: ShownRun; host: Host } | undefined;
  let opening: AbortController | undefined;

  const cancel = () => opening?.abort(new WarplensError('cancelled', 'Cancelled.'));
  const close = async () => {
    const closed = open;
    open = undefined;
    await closed?.run.close().finally(() => closed.host.close());
  };
  const require = (id: number) => {
    if (open?.run.id !== id) throw new WarplensError('stale', 'The run has been closed.');
    return open.run;
  };

  const load = async ({ label, machine, replaced, temporary, read }: Opening): Promise<RunPlace> => {
    cancel();
    const own = new AbortController();
    const { signal } = own;
    opening = own;
    engine.publish(runInProgress, { label });
    // Diagnosing opens dumps, and the window must not take those sessions for its own.
    const { connect } = engine;
    const worker = new Engine({ ...engine.options, settingsPath: undefined, connect });
    addFeatures(worker);
    signal.addEventListener('abort', () => engine.background(worker.close()));
    let host: Host | undefined;
    try {
      host = await connect(machine.connection, { signal });
      const { path, run } = await read(worker, host, signal);
      const place = { ...machine, path };
      const overview = overviewOf(run);
      signal.throwIfAborted();
      await Promise.all([close(), replaced && engine.closeSession(replaced)]);
      signal.throwIfAborted();
      open = { run: new ShownRun(engine, traces, host, place, overview), host };
      open.run.publish(temporary);
      return place;
    } catch (error) {
      await host?.close();
      throw signal.aborted ? signal.reason : error;
    } finally {
      await worker.close();
      if (opening === own) engine.publish(runInProgress, undefined);
    }
  };

  engine.onSession((session) => {
    if (open?.run.adopt(session)) return;
    cancel();
    engine.background(close());
  });
  engine.onClose(() => {
    cancel();
    return close();
  });
  // A trace that is opened takes the run's place.
  engine.subscribe(({ name }) => {
    if (name === sourceOrigin.name && engine.latest(sourceOrigin)?.path !== open?.run.place.path)
      engine.background(close());
  });

  const stored = () => engine.store.get(RECENT_KEY, z.array(runPlace), []);
  const save = (places: RunPlace[]) => {
    engine.store.set(RECENT_KEY, places.slice(0, MAX_RECENT));
    engine.publish(recentRuns, stored());
  };
  engine.publish(recentRuns, stored());
  engine.handle(forgetRun, ({ position }) => save(engine.latest(recentRuns).filter((_, at) => at !== position)));

  engine.handle(openRun, async ({ path: name, ...machine }, { session }) => {
    const read: Opening['read'] = async (worker, host) => {
      const path = (await pathResolver(host))(name);
      const run = await readWholeRun(worker, { ...machine, path });
      if (run) return { path, run };
      throw new WarplensError(
        'not-found',
        `There is no folder ${path} on ${host.label}.`,
        'Name the folder that was given to warplens report --save.',
      );
    };
    const place = await load({
      label: `Reading ${baseName(name)}`,
      machine,
      replaced: session,
      temporary: false,
      read,
    });
    engine.store.reload();
    save([place, ...stored().filter((other) => JSON.stringify(other) !== JSON.stringify(place))]);
  });

  engine.handle(recordAgain, async (_, { session }) => {
    const { target: given, typedEnv, state } = session;
    if (given.kind !== 'launch')
      throw new WarplensError('unsupported', 'Only a launched program can be run again.', 'Use warplens report.');
    const target = { ...given, env: { ...given.env, ...typedEnv } };
    // A kernel that is halted in the debugger keeps the GPU from other programs.
    if (state.status === 'running' || state.status === 'stopped') await session.end();
    const read: Opening['read'] = async (worker, host, signal) => {
      const path = `${await host.scratch()}/run`;
      return { path, run: { recordings: [await recordRun(worker, target, { save: path, signal })], unreadable: [] } };
    };
    const machine = { connection: target.connection, debugger: target.debugger, sourceFolders: target.sourceFolders };
    const label = `Recording ${targetTitle(target)} without the debugger`;
    await load({ label, machine, replaced: session, temporary: true, read });
  });

  engine.handle(cancelRun, cancel);
  engine.handle(showProcess, ({ run, position }) => require(run).show(position));

  engine.handle(runTimeline, async ({ run: id, from, count, startNs, endNs, pixels }, { signal, progress }) => {
    const { overview, tracks } = require(id);
    const all: RunTracks = {};
    for (const [row, { recorded }] of overview.listed.slice(from, from + count).entries()) {
      const items = recorded ? await tracks.of(recorded) : 'It left no record';
      signal.throwIfAborted();
      const track = { [from + row]: typeof items === 'string' ? items : spansOf(items, startNs, endNs, pixels) };
      progress(track);
      Object.assign(all, track);
    }
    return all;
  });
}
