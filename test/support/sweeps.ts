import { SweepResult } from '../../common/sweep-result';
import { threadOfCell } from '../../common/thread-layout';
import { sweepThreads } from '../../protocol/sweep';

/** Runs a sweep at the engine's stop. `onUpdate` sees the result as it fills. */
export async function sweep(
  engine,
  expression,
  extent,
  { scope = undefined, signal = undefined, onUpdate = undefined } = {},
) {
  let result;
  const onProgress = ({ outline, readings }) => {
    if (outline) result = new SweepResult(outline);
    result.add(readings);
    onUpdate?.(result);
  };
  await engine.call(sweepThreads, { stop: engine.state.stop.id, expression, extent, scope }, { signal, onProgress });
  return result;
}

/** `{thread, value, function}` for each thread that has been read. */
export const readingsOf = (result) =>
  result.liveCells
    .filter((cell) => result.hasRead(cell))
    .map((cell) => ({
      thread: threadOfCell(result.outline, cell),
      value: result.valueAt(cell),
      function: result.functionAt(cell),
    }));

/** Each live thread's text, or the state of a value that is not available. */
export const textsOf = (result) =>
  readingsOf(result).map(({ value }) => (value.state === 'available' ? value.text : value.state));
