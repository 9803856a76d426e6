import { isUserSource } from '../../../../common/paths';
import type { GpuThread, Scope } from '../../../../protocol/coordinates';
import { toProblem } from '../../../../protocol/errors';
import type { Comparison } from '../../../../protocol/pins';
import type { Value } from '../../../../protocol/values';
import { listVariables, previewValues } from '../../../../protocol/variables';
import { listFrames } from '../../backends/cuda-gdb/frames';
import type { Stop } from '../../control/stop';
import type { Engine } from '../../engine';

const MAX_FRAMES_COMPARED = 4;
const MAX_PREVIEWS = 200;

/** One thread after another, so that the columns fill in a fixed order and a step never waits for more than one frame. */
export async function compare(
  engine: Engine,
  stop: Stop,
  threads: GpuThread[],
  signal: AbortSignal,
): Promise<Comparison> {
  const comparison: Comparison = { columns: [], functions: [] };
  for (const [column, thread] of threads.entries()) {
    try {
      const stack = await listFrames(stop, thread, 0, undefined, { priority: 'bulk', signal });
      const frames = stack.filter(({ file }) => isUserSource(file));
      const { file, line } = frames[0] ?? {};
      // In a recursion, the innermost call stands for the function.
      const distinct = frames.filter(
        (frame, at) => frames.findIndex((other) => other.function === frame.function) === at,
      );
      for (const frame of distinct.slice(0, MAX_FRAMES_COMPARED).reverse()) {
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
