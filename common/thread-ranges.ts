import type { Dim3 } from '../protocol/coordinates';
import type { ThreadPosition } from '../protocol/findings';
import type { LineGroup, Span, ThreadRange, WaitKind } from '../protocol/resident-threads';
import { formatDim3, fromLinearIndex, sameDim3 } from './coordinates';
import { formatCount } from './counts';
import { formatLocation } from './paths';

/** Fewer indices than this, at a distance, read better as a list than as a stride. */
const MIN_STRIDED = 3;

/** Folds rising linear indices within `size` into spans. */
export function toSpans(indices: number[], size: Dim3): Span[] {
  const spans: Span[] = [];
  const gapAfter = (position: number) => (indices[position + 1] ?? Number.NaN) - (indices[position] ?? 0);
  for (let first = 0; first < indices.length; ) {
    const step = gapAfter(first);
    let last = first;
    // A stride leaves its last index to an unbroken run that starts there.
    while (gapAfter(last) === step && (step === 1 || gapAfter(last + 1) !== 1)) last++;
    if (step !== 1 && last - first + 1 < MIN_STRIDED) last = first;
    const [from, to] = [fromLinearIndex(indices[first] ?? 0, size), fromLinearIndex(indices[last] ?? 0, size)];
    spans.push({ from, to, step: last === first ? 1 : step });
    first = last + 1;
  }
  return spans;
}

const isFlat = (at: Dim3) => at[1] === 0 && at[2] === 0;

/** Such as "threads 0–31, 33–63 odd". */
export function formatSpans(noun: string, spans: Span[]): string {
  const flat = spans.every(({ from, to }) => isFlat(from) && isFlat(to));
  const name = (at: Dim3) => (flat ? String(at[0]) : formatDim3(at));
  const parts = spans.map(({ from, to, step }) => {
    if (sameDim3(from, to)) return name(from);
    const stride = step === 1 ? '' : step === 2 && flat ? (from[0] % 2 ? ' odd' : ' even') : ` by ${step}`;
    return `${name(from)}–${name(to)}${stride}`;
  });
  const single = spans.length === 1 && spans.every(({ from, to }) => sameDim3(from, to));
  return `${noun}${single ? '' : 's'} ${parts.join(', ')}`;
}

export const formatRange = ({ kernel, blocks, threads }: ThreadRange, nameKernel: boolean) =>
  `${nameKernel ? `kernel ${kernel}, ` : ''}${formatSpans('block', blocks)}: ${formatSpans('thread', threads)}`;

export const formatGroupLine = ({ file, line }: LineGroup) =>
  file && line ? formatLocation({ file, line }) : 'no line information';

export const formatWait = (kind: WaitKind) => `at ${kind === 'mbarrier' ? 'an' : 'a'} ${kind}`;

/** What a group's threads are doing, where that is more than standing there. */
export function formatDoing({ waiting, faulted, count }: LineGroup): string | undefined {
  if (waiting) return `waiting ${formatWait(waiting)}`;
  return (
    faulted && `${faulted.count < count ? `${formatCount(faulted.count)} ` : ''}faulted: ${faulted.names.join(', ')}`
  );
}

/** Folds threads that follow one another in x into runs, such as "block (2,0,0), threads (0,0,0)–(31,0,0)". */
export function threadRuns(threads: ThreadPosition[]): { first: ThreadPosition; label: string }[] {
  const runs: { first: ThreadPosition; last: Dim3 }[] = [];
  for (const position of threads) {
    const run = runs.at(-1);
    const [x, y, z] = position.thread;
    if (run && sameDim3(run.first.block, position.block) && sameDim3(run.last, [x - 1, y, z]))
      run.last = position.thread;
    else runs.push({ first: position, last: position.thread });
  }
  return runs.map(({ first, last }) => {
    const span =
      last === first.thread ? `thread ${formatDim3(last)}` : `threads ${formatDim3(first.thread)}–${formatDim3(last)}`;
    return { first, label: `block ${formatDim3(first.block)}, ${span}` };
  });
}

export const CERTAINTY_WORDS = { certain: 'certain', suspected: 'suspected', unknown: 'at least one of these' };
