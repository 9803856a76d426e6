import { createContext, useContext, useEffect, useRef } from 'react';
import { followsFocus } from '../../../common/tensor-layout';
import {
  describeTensor,
  type Grid,
  type GridWindow,
  type TensorInfo,
  type TensorQuery,
  tensorGrid,
  type ViewSpec,
} from '../../../protocol/memory';
import { selectedScope } from '../../../protocol/session';
import { IDLE_MS, useQuery } from '../../core/query';
import { useSession } from '../../core/session';

/** Every other query follows this one, so after a step the whole panel waits until the user has paused. */
export function useDescription(expression: string, view: ViewSpec) {
  const session = useSession();
  const at = selectedScope(session);
  const halt = session?.stop?.halt;
  const question = JSON.stringify([expression, view]);
  const asked = useRef({ halt, question });
  const stepped = asked.current.halt !== halt && asked.current.question === question;
  const query = useQuery(describeTensor, at && expression ? { ...at, expression, view } : undefined, {
    delayMs: stepped ? IDLE_MS : undefined,
  });
  if (at && !query.loading) asked.current = { halt, question };

  // The views stay up while the focus moves, and memory that all threads share is not gone through again.
  const shown = useRef<{ key: string; info?: TensorInfo }>({ key: '' });
  const key = `${session?.id} ${question}`;
  const last = shown.current.key === key ? shown.current.info : undefined;
  // While the program runs nothing is asked, so the query's data may be of an expression that has been replaced.
  const next = at ? (query.data ?? (query.loading ? last : undefined)) : query.data && last;
  const info = next && last && isSameData(next, last) ? last : next;
  shown.current = { key, info };
  return { query, info, stale: query.stale || query.loading };
}

function isSameData(one: TensorInfo, other: TensorInfo): boolean {
  const withoutScope = (info: TensorInfo) => JSON.stringify({ ...info, tensor: { ...info.tensor, scope: undefined } });
  return !followsFocus(one.tensor.layout.space) && withoutScope(one) === withoutScope(other);
}

/** True once the user has cancelled the reading of the whole tensor, which the views' own reads are part of. */
export const Cancelled = createContext(false);

/** While a new window loads, `behind` is the last one of the same data, to draw in the meantime. */
export function useGrid(tensor: TensorQuery | undefined, window: GridWindow | undefined, difference = false) {
  const query = useQuery(tensorGrid, tensor && window && { ...tensor, window, difference });
  const cancelled = useContext(Cancelled);
  const latest = useRef(query);
  latest.current = query;
  useEffect(() => {
    if (cancelled) latest.current.cancel();
    else if (latest.current.problem?.code === 'cancelled') latest.current.retry();
  }, [cancelled]);

  const identity = JSON.stringify([tensor, window?.wrap, difference]);
  const kept = useRef<{ identity: string; grid: Grid }>(undefined);
  const grid = query.progress ?? query.data;
  const behind = kept.current?.identity === identity ? kept.current.grid : undefined;
  const stale = query.stale && !query.progress;
  if (grid && !stale && (grid.fraction === 1 || behind?.fraction !== 1)) kept.current = { identity, grid };
  return { query, grid, stale, behind: grid?.fraction === 1 ? undefined : behind };
}

/** The number of the cell that holds an element of this row and column. */
export function cellAt(grid: GridWindow, row: number, column: number): number | undefined {
  const [y, x] = [Math.floor((row - grid.row) / grid.rowStep), Math.floor((column - grid.column) / grid.columnStep)];
  return y >= 0 && y < grid.rows && x >= 0 && x < grid.columns ? y * grid.columns + x : undefined;
}
