import { create } from 'zustand';
import type { LineGroup, ResidentThreads } from '../../../protocol/resident-threads';
import type { Query } from '../../core/query';

interface ResidentThreadsState {
  /** The latest, which may be provisional or of an earlier stop. */
  resident?: ResidentThreads;
  /** The stop that it is of. */
  stop?: number;
  query?: Query<unknown, unknown>;
  /** A line keeps its place in the palette for as long as threads stand on it. */
  hues: Map<string, number>;
}

/** One listing serves the map, the list and the gutter. `ResidentThreadsKeeper` fills this. */
export const useResidentThreads = create<ResidentThreadsState>(() => ({ hues: new Map() }));

export const lineKey = ({ file, line, function: name }: LineGroup) => (line ? `${line} ${file}` : `${name}`);

export function keepResidentThreads(resident: ResidentThreads | undefined, stop?: number): void {
  const earlier = useResidentThreads.getState();
  // The lines of a first look are not the final ones, so they claim no colours.
  const before = earlier.resident?.provisional && earlier.stop === stop ? new Map<string, number>() : earlier.hues;
  const keys = [...new Set(resident?.groups.filter((group) => group.faulted?.count !== group.count).map(lineKey))];
  const hues = new Map([...before].filter(([key]) => keys.includes(key)));
  const taken = new Set(hues.values());
  let free = 0;
  for (const key of keys) {
    while (taken.has(free)) free++;
    if (!hues.has(key)) hues.set(key, free++);
  }
  useResidentThreads.setState({ resident, stop, hues });
}
