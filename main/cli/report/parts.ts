import { formatLocation, formatThread } from '../../../protocol/coordinates';
import { foldName } from '../../../protocol/names';
import { formatCount, plural } from '../../../protocol/thread-ranges';
import type { Report, ReportedFinding } from './investigate';

/** What the text and the page both say. */

const THREADS_SHOWN = 4;
const DUMPS_SHOWN = 8;

const firstOf = (items: string[], shown: number, total = items.length) =>
  items.slice(0, shown).join('; ') + (total > shown ? `; and ${formatCount(total - shown)} more` : '');

/** Labelled facts, each of one or more lines. */
export function factsOf(finding: ReportedFinding): [label: string, lines: string[]][] {
  const { kernel, threads = [], threadCount, certainty, places = [], evidence, missing = [], advice, dumps } = finding;
  const names = threads.map((thread) => formatThread({ kind: 'gpu', kernel: 0, ...thread }));
  const sureness = certainty === 'unknown' ? 'at least one of these' : certainty;
  const facts: ReturnType<typeof factsOf> = [
    ['Dumps', dumps ? [firstOf(dumps, DUMPS_SHOWN)] : []],
    ['Kernel', kernel ? [foldName(kernel, 100)] : []],
    [
      'Threads',
      names.length > 0 ? [firstOf(names, THREADS_SHOWN, threadCount) + (sureness ? ` (${sureness})` : '')] : [],
    ],
    [
      'Where',
      places.map(({ label, location }) => foldName(label, 100) + (location ? ` at ${formatLocation(location)}` : '')),
    ],
    ['Evidence', evidence],
    ['Missing', missing],
    ['Next', [advice]],
  ];
  return facts.filter(([, lines]) => lines.length > 0);
}

export const numberedLines = ({ excerpt, location }: ReportedFinding) =>
  (excerpt?.lines ?? []).map((text, offset) => {
    const line = (excerpt?.firstLine ?? 0) + offset;
    return { text: `${String(line).padStart(5)}  ${text}`, guilty: line === location?.line };
  });

/** The lines that open a report. */
export function overview({ title, findings, groups = [], unreadable = [], program }: Report): string[] {
  const ending = program?.signal
    ? `was ended by ${program.signal}`
    : program?.exitCode !== undefined && `exited with code ${program.exitCode}`;
  return [
    `${title}: ${findings.length > 0 ? plural(findings.length, 'finding') : 'no findings'}.${ending ? ` The program ${ending}.` : ''}`,
    ...groups.map(
      ({ cause, dumps, odd }) =>
        `${plural(dumps.length, 'dump')}${odd ? ', unlike the rest' : ''}: ${foldName(cause, 100)} (${firstOf(dumps, DUMPS_SHOWN)})`,
    ),
    ...unreadable.map(({ message }) => `Not read: ${message}`),
  ];
}

export const lastLines = (output: string | undefined, count: number) =>
  output?.trim() ? output.trimEnd().split('\n').slice(-count) : [];
