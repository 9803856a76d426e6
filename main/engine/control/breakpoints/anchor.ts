import { createHash } from 'node:crypto';
import { diffArrays } from 'diff';
import { z } from 'zod';
import { functionsIn, type SourceFunction } from './functions';

/** A breakpoint in a longer function stays on its line. */
const MAX_LINES = 5000;
const MAX_FUNCTIONS = 5000;
const HASH_CHARS = 8;
const FIRST_WORD_CHARS = 2;

/** What the source said around a breakpoint, by which its line is found again after an edit. Texts are kept as hashes. */
export const anchorSchema = z.object({
  /** Of the whole file. */
  version: z.string(),
  /** Of the function around it. Both are empty outside any function, where the whole file stands in. */
  name: z.string(),
  signature: z.string(),
  /** The lines of that function, and which of them has the breakpoint. */
  lines: z.string(),
  offset: z.number().int().nonnegative(),
  /** The signatures of the file's other functions, none of which can be this one under a new name. */
  others: z.string(),
});
export type Anchor = z.infer<typeof anchorSchema>;

const digest = (text: string) => createHash('sha256').update(text).digest('base64url').slice(0, HASH_CHARS);
const hash = (text: string) => digest(text.replace(/\s+/g, ''));
const split = (hashes: string) => hashes.match(new RegExp(`.{${HASH_CHARS}}`, 'g')) ?? [];

/** Starts with a hash of the line's first word, which most edits of a line leave. */
const lineHash = (line: string) =>
  hash(/\w+|\S|$/.exec(line)?.[0] ?? '').slice(0, FIRST_WORD_CHARS) + hash(line).slice(FIRST_WORD_CHARS);

const wholeFile = (lines: string[]): SourceFunction => ({
  name: '',
  signature: '',
  firstLine: 1,
  lastLine: lines.length,
});
const hashesOf = (lines: string[], { firstLine, lastLine }: SourceFunction) =>
  lines.slice(firstLine - 1, lastLine).map(lineHash);

export const versionOf = (lines: string[]) => digest(lines.join('\n'));

export function anchorAt(file: string, lines: string[], line: number): Anchor | undefined {
  const functions = functionsIn(file, lines);
  const own = functions.find(({ firstLine, lastLine }) => firstLine <= line && line <= lastLine) ?? wholeFile(lines);
  if (line > lines.length || own.lastLine - own.firstLine >= MAX_LINES) return undefined;
  const others = functions.filter((other) => other !== own).slice(0, MAX_FUNCTIONS);
  return {
    version: versionOf(lines),
    name: own.name,
    signature: own.name && hash(own.signature),
    lines: hashesOf(lines, own).join(''),
    offset: line - own.firstLine,
    others: others.map(({ signature }) => hash(signature)).join(''),
  };
}

/** Where the line that was `line` is in the edited text. It never leaves its function: undefined if that has gone. */
export function findAnchor(anchor: Anchor, line: number, file: string, lines: string[]): number | undefined {
  const before = split(anchor.lines);
  const own = anchor.name ? findFunction(anchor, line - anchor.offset, file, lines) : wholeFile(lines);
  const offset = own && followLine(before, hashesOf(lines, own), anchor.offset);
  return own && offset !== undefined ? own.firstLine + offset : undefined;
}

/** The one with the same signature, or else a new one of the same name, or else a new one with most of its lines. */
function findFunction(anchor: Anchor, firstLine: number, file: string, lines: string[]): SourceFunction | undefined {
  const [before, others] = [split(anchor.lines), new Set(split(anchor.others))];
  const all = functionsIn(file, lines);
  const added = all.filter(({ signature }) => !others.has(hash(signature)));
  const shared = (candidate: SourceFunction) => {
    const after = new Set(hashesOf(lines, candidate));
    return before.filter((line) => after.has(line)).length;
  };
  const distance = (candidate: SourceFunction) => Math.abs(candidate.firstLine - firstLine);
  const best = (candidates: SourceFunction[]) =>
    candidates.toSorted((a, b) => shared(b) - shared(a) || distance(a) - distance(b))[0];
  return (
    best(all.filter(({ signature }) => hash(signature) === anchor.signature)) ??
    best(added.filter(({ name }) => name === anchor.name)) ??
    best(added.filter((candidate) => shared(candidate) > before.length / 2))
  );
}

/** A changed line is followed to what has replaced it, and a deleted one to the next. */
function followLine(before: string[], after: string[], wanted: number): number | undefined {
  const changes = diffArrays(before, after, { maxEditLength: MAX_LINES }) ?? [];
  const own = before[wanted] ?? '';
  let [from, to] = [0, 0];
  for (const [at, { added, removed, count }] of changes.entries()) {
    if (!added && wanted < from + count) {
      if (!removed) return to + wanted - from;
      const next = changes[at + 1];
      if (next?.added) return to + replacementOf(own, wanted - from, next.value);
      const hasMoved = before.indexOf(own) === before.lastIndexOf(own) && after.includes(own);
      return hasMoved ? after.indexOf(own) : Math.min(to, after.length - 1);
    }
    if (!added) from += count;
    if (!removed) to += count;
  }
  return undefined;
}

/** The nearest that starts with the same word, or else the one in the same position. */
function replacementOf(line: string, position: number, replacements: string[]): number {
  const alike = replacements.flatMap((other, at) => (other.startsWith(line.slice(0, FIRST_WORD_CHARS)) ? at : []));
  const [nearest] = alike.sort((a, b) => Math.abs(a - position) - Math.abs(b - position));
  return nearest ?? Math.min(position, replacements.length - 1);
}
