import { create } from 'zustand';
import type { Census, LineGroup } from '../../../protocol/census';
import type { Query } from '../../core/query';

interface CensusState {
  /** The latest, which may be provisional or of an earlier stop. */
  census?: Census;
  /** The stop that it is of. */
  stop?: number;
  query?: Query<unknown, unknown>;
  /** A line keeps its place in the palette for as long as threads stand on it. */
  hues: Map<string, number>;
}

/** One census serves the map, the list and the gutter. `CensusKeeper` fills this. */
export const useCensus = create<CensusState>(() => ({ hues: new Map() }));

export const lineKey = ({ file, line, function: name }: LineGroup) => (line ? `${line} ${file}` : `${name}`);

export function keepCensus(census: Census | undefined, stop?: number): void {
  const earlier = useCensus.getState();
  // The lines of a first look are not the final ones, so they claim no colours.
  const before = earlier.census?.provisional && earlier.stop === stop ? new Map<string, number>() : earlier.hues;
  const keys = [...new Set(census?.groups.filter((group) => group.faulted?.count !== group.count).map(lineKey))];
  const hues = new Map([...before].filter(([key]) => keys.includes(key)));
  const taken = new Set(hues.values());
  let free = 0;
  for (const key of keys) {
    while (taken.has(free)) free++;
    if (!hues.has(key)) hues.set(key, free++);
  }
  useCensus.setState({ census, stop, hues });
}
