import { z } from 'zod';
import { targetIdentity } from '../../../common/target-names';
import { preferences, setPreference } from '../../../protocol/preferences';
import { openSanitizerLog } from '../../../protocol/sanitizer';
import { openRun, savedRun } from '../../../protocol/saved-run';
import { startSession } from '../../../protocol/session';
import {
  forgetTarget,
  listProcesses,
  openDemo,
  openFile,
  type ProcessInfo,
  recentTargets,
} from '../../../protocol/start';
import { type Target, target as targetSchema } from '../../../protocol/target';
import { withLocalCopy } from '../control/targets/saved-file';
import { MAX_LOG_BYTES } from '../diagnose/sanitizer/log';
import type { Engine, Feature } from '../engine';
import type { Host } from '../hosts/host';
import { runScript } from '../hosts/run';
import type { OpenTraces } from '../record/shown';
import { demoTarget, recogniseFile } from './recognise';

const RECENT_KEY = 'recentTargets';
const MAX_RECENT = 12;

/** Needs only /proc, grep and ls, since a container may have no `ps`. */
const LIST_PROCESSES = `cd /proc
grep -ls '/libcuda[.]so' [0-9]*/maps | sed 's/^/cuda /'
ls -ld [0-9]* 2>/dev/null | sed 's/^/owner /'
for p in [0-9]*; do [ "$p" = $$ ] || { printf '\\0\\0\\n%s ' "$p"; cat "$p/cmdline"; } 2>/dev/null; done`;

/** What the start page offers. */
export const startFeature = (engine: Engine, traces: OpenTraces) => {
  const stored = () => engine.store.get(RECENT_KEY, z.array(targetSchema), []);
  const save = (targets: Target[]) => {
    engine.store.set(RECENT_KEY, targets.slice(0, MAX_RECENT));
    engine.publish(recentTargets, stored());
  };
  engine.publish(recentTargets, stored());
  engine.handle(forgetTarget, ({ position }) => save(engine.latest(recentTargets).filter((_, at) => at !== position)));

  engine.onSession((session) =>
    session.hooks.loaded.push(() => {
      // A run is remembered as a whole.
      if (!session.driver.remembered || engine.latest(savedRun)) return;
      const remembered = targetSchema.parse(session.driver.remembered);
      engine.store.reload();
      save([remembered, ...stored().filter((other) => targetIdentity(other) !== targetIdentity(remembered))]);
    }),
  );

  engine.handle(openDemo, async (_, { session }) => {
    await engine.call(startSession, { target: demoTarget(engine.options.root) }, { session: session?.id });
  });
  engine.handle(openFile, async (file, { session }) => {
    const { use, path } = await engine.withHost(file.connection, (host) => recogniseFile(host, file.path));
    const { connection } = file;
    if (use === 'reference' && !connection) engine.granted.files.add(path);
    else if (use === 'run') await engine.call(openRun, { path, connection }, { session: session?.id });
    else if (use === 'trace') await traces.open({ path, connection });
    else if (use === 'sanitizer-log')
      await withLocalCopy(engine, { path, connection }, MAX_LOG_BYTES, (copy) =>
        engine.call(openSanitizerLog, { path: copy, name: path }),
      );
    else if (use !== 'reference') {
      const target = use === 'launch' ? { kind: use, program: path } : { kind: use, path };
      await engine.call(startSession, { target: { ...target, connection }, run: false }, { session: session?.id });
    }
    return use;
  });
  engine.handle(listProcesses, ({ connection }, { signal }) => engine.withHost(connection, processesOn, signal));
};

async function processesOn(host: Host): Promise<ProcessInfo[]> {
  const [head = '', ...entries] = (await runScript(host, LIST_PROCESSES)).stdout.split('\0\0\n');
  const usingCuda = new Set([...head.matchAll(/^cuda (\d+)/gm)].map((match) => match[1]));
  const owners = new Map(
    [...head.matchAll(/^owner \S+\s+\S+\s+(\S+).* (\d+)$/gm)].map((match) => [match[2], match[1]]),
  );
  return entries
    .flatMap((entry) => {
      const [, pid, command] = /^(\d+) (.*)$/s.exec(entry.replaceAll('\0', ' ').trimEnd()) ?? [];
      const user = owners.get(pid);
      return pid && command && user ? [{ pid: Number(pid), user, command, usesCuda: usingCuda.has(pid) }] : [];
    })
    .sort((a, b) => Number(b.usesCuda) - Number(a.usesCuda) || b.pid - a.pid);
}

const PREFIX = 'window.';

export const preferencesFeature: Feature = (engine) => {
  const publish = () => engine.publish(preferences, engine.store.withPrefix(PREFIX));
  publish();
  engine.handle(setPreference, ({ key, value }) => {
    engine.store.set(PREFIX + key, value);
    publish();
  });
};
