import type { z } from 'zod';
import { threadKey } from '../../../../common/coordinates';
import { isUserSource } from '../../../../common/paths';
import type { GpuThread, Scope } from '../../../../protocol/coordinates';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import { type Comparison, type compareThreads, MAX_PINS, pinnedThreads, togglePin } from '../../../../protocol/pins';
import type { Value } from '../../../../protocol/values';
import { listVariables, previewValues } from '../../../../protocol/variables';
import { FIRST_FRAMES } from '../../backends/cuda-gdb/frames';
import { listFrames } from '../../control/stack';
import type { Stop } from '../../control/stop';
import type { Engine } from '../../engine';
import { callsOf } from './choose-frame';

const MAX_FRAMES_COMPARED = 4;
const MAX_PREVIEWS = 200;

/** Pins outlast steps and restarts, but not a change of program. */
export function keepPins(engine: Engine): void {
  const byWorkspace = new Map<string | undefined, GpuThread[]>();
  engine.onSession((session) => {
    session.hooks.configure.push(async () =>
      session.publish(pinnedThreads, byWorkspace.get(session.state.workspace) ?? []),
    );
  });
  engine.handle(togglePin, ({ thread }, { session }) => {
    const pins = session.latest(pinnedThreads);
    const others = pins.filter((pin) => threadKey(pin) !== threadKey(thread));
    if (others.length >= MAX_PINS)
      throw new WarplensError('bad-input', `${MAX_PINS} threads are pinned, which is the limit.`, 'Unpin one first.');
    const changed = others.length < pins.length ? others : [...pins, thread];
    byWorkspace.set(session.state.workspace, changed);
    session.publish(pinnedThreads, changed);
  });
}

/** One thread after another, so that the columns fill in a fixed order and a step never waits for more than one frame. */
export async function compare(
  engine: Engine,
  { stop: id, threads, scope }: z.output<typeof compareThreads.params>,
  signal: AbortSignal,
): Promise<Comparison> {
  const stop = engine.stop(id);
  const stackOf = (thread: Scope['thread']) =>
    listFrames(stop, thread, 0, Math.max(FIRST_FRAMES, (scope?.frame ?? 0) + 1), { priority: 'bulk', signal });
  const own = scope && scope.frame > 0 && scope.thread.kind !== 'host' ? await stackOf(scope.thread) : [];
  const selected = own[scope?.frame ?? 0];
  const comparison: Comparison = { columns: [], functions: [] };
  for (const [column, thread] of threads.entries()) {
    try {
      const frames = (await stackOf(thread)).filter(({ file }) => isUserSource(file));
      const { file, line } = frames[0] ?? {};
      // In a recursion one call stands for the function: that which is as far out as the selected one, or the innermost.
      const chosen = selected && callsOf(frames, selected)[callsOf(own, selected).indexOf(selected)];
      const compared = frames
        .filter(
          (frame) => frame === (selected && callsOf([frame], selected).length > 0 ? chosen : callsOf(frames, frame)[0]),
        )
        .filter((frame, at) => at < MAX_FRAMES_COMPARED || frame === chosen);
      for (const frame of compared.reverse()) {
        const { rows } = entryOf(comparison.functions, {
          name: frame.function ?? frame.address,
          file: frame.file ?? '',
          rows: [],
        });
        for (const [name, value] of await valuesIn(engine, stop, { thread, frame: frame.level }, signal)) {
          entryOf(rows, { name, values: threads.map(() => undefined) }).values[column] = value;
        }
      }
      comparison.columns.push({ thread, location: file && line ? { file, line } : undefined });
    } catch (error) {
      if (toProblem(error).code !== 'no-such-thread') throw error;
      comparison.columns.push({ thread, absence: toProblem(error).message });
    }
  }
  return comparison;
}

/** The entry of a list that has this one's name and file; this one is added if there is none. */
function entryOf<Entry extends { name: string; file?: string }>(list: Entry[], fresh: Entry): Entry {
  const known = list.find(({ name, file }) => name === fresh.name && file === fresh.file);
  if (!known) list.push(fresh);
  return known ?? fresh;
}

/** Variables that an inner one hides are left out. */
async function valuesIn(engine: Engine, stop: Stop, scope: Scope, signal: AbortSignal): Promise<[string, Value][]> {
  const here = { stop: stop.info.id, scope };
  const variables = (await engine.call(listVariables, here, { signal })).filter(({ ref }) => ref);
  const expressions = variables
    .filter(({ value }) => !value)
    .map(({ name }) => name)
    .slice(0, MAX_PREVIEWS);
  const previews = new Map(await engine.call(previewValues, { ...here, expressions }, { signal }));
  return variables.map(({ name, value }) => [
    name,
    value ?? previews.get(name) ?? { state: 'unreadable', reason: 'cannot be shown here' },
  ]);
}
