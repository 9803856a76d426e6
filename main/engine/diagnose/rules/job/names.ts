import { group } from 'd3-array';
import { plural } from '../../../../../common/counts';
import { baseName } from '../../../../../common/paths';
import type { Account } from '../../../../../protocol/run';
import { listed } from '../wording';

/** A rank that left no record has only its number. */
export type Named = Partial<Pick<Account, 'rank' | 'pid' | 'program'>>;

const MAX_RANGES = 12;
const MAX_PIDS = 4;

export const ranksOf = (processes: Named[]) =>
  [...new Set(processes.flatMap(({ rank }) => rank ?? []))].sort((a, b) => a - b);

/** Such as "ranks 0, 2-1023", from rising numbers. */
export function nameRanks(ranks: number[]): string {
  const ranges: [first: number, last: number][] = [];
  for (const rank of ranks) {
    const range = ranges.at(-1);
    if (range?.[1] === rank - 1) range[1] = rank;
    else ranges.push([rank, rank]);
  }
  const shown = ranges.slice(0, MAX_RANGES).map(([first, last]) => (first === last ? first : `${first}-${last}`));
  const more = ranges.slice(MAX_RANGES).reduce((sum, [first, last]) => sum + last - first + 1, 0);
  return `${ranks.length === 1 ? 'rank' : 'ranks'} ${shown.join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

export function nameProcesses(processes: Named[]): string {
  const ranks = ranksOf(processes);
  const others = processes.filter(({ rank }) => rank === undefined);
  const programs = [...new Set(others.map(({ program = '' }) => baseName(program)))];
  const pids =
    others.length > MAX_PIDS
      ? plural(others.length, 'process', 'processes')
      : `${others.length === 1 ? 'process' : 'processes'} ${others.map(({ pid }) => pid).join(', ')}`;
  return listed([
    ...(ranks.length > 0 ? [nameRanks(ranks)] : []),
    ...(others.length > 0 ? [programs.length === 1 && programs[0] ? `${pids} (${programs[0]})` : pids] : []),
  ]);
}

export const countOf = (processes: Named[]) =>
  ranksOf(processes).length + processes.filter(({ rank }) => rank === undefined).length;

const PLURALS: Record<string, string> = { is: 'are', was: 'were', has: 'have', waits: 'wait', spins: 'spin' };

/** Joins processes to a predicate that is written for one: "ranks 0-3 wait in all_reduce". */
export const saidOf = (processes: Named[], predicate: string) =>
  `${nameProcesses(processes)} ${countOf(processes) === 1 ? predicate : predicate.replace(/^\w+/, (verb) => PLURALS[verb] ?? verb)}`;

/** The groups come in the order of their first members. */
export const groupBy = <Item>(items: Item[], keyOf: (item: Item) => unknown) =>
  [...group(items, (item) => keyOf(item)).values()] as [Item, ...Item[]][];
