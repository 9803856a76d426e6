import type { z } from 'zod';
import { threadKey } from '../../../../common/coordinates';
import { isUserSource } from '../../../../common/paths';
import type { GpuThread, Scope } from '../../../../protocol/coordinates';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import { type Comparison, compareThreads, MAX_PINS, pinnedThreads, togglePin } from '../../../../protocol/pins';
import type { Value } from '../../../../protocol/values';
import { BULK } from '../../backends/cuda-gdb/connection';
import { FIRST_FRAMES } from '../../backends/cuda-gdb/frames';
import { frameVariables, previewOf } from '../../backends/cuda-gdb/values/variables';
import { listFrames } from '../../control/stack';
import type { Stop } from '../../control/stop';
import type { Engine } from '../../engine';
import { callsOf } from './choose-frame';

const MAX_FRAMES_COMPARED = 4;
const MAX_PREVIEWS = 200;

/** Pins outlast steps and restarts, but not a change of program. */
export function pinsFeature(engine: Engine): void {
  engine.handle(compareThreads, (request, { signal }) => compare(engine.stop(request.stop), request, signal));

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
async function compare(
  stop: Stop,
  { threads, scope }: z.output<typeof compareThreads.params>,
  signal: AbortSignal,
): Promise<Comparison> {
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
        for (const [name, value] of await valuesIn(stop, { thread, frame: frame.level }, signal)) {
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
async function valuesIn(stop: Stop, scope: Scope, signal: AbortSignal): Promise<[string, Value][]> {
  const variables = (await frameVariables(stop, scope)).filter(({ ref }) => ref);
  const previewed = variables.filter(({ value }) => !value).slice(0, MAX_PREVIEWS);
  const previews = await Promise.all(previewed.map(({ name }) => previewOf(stop, scope, name, { ...BULK, signal })));
  return variables.map((variable) => [
    variable.name,
    variable.value ?? previews[previewed.indexOf(variable)] ?? { state: 'unreadable', reason: 'cannot be shown here' },
  ]);
}
