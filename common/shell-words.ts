import { WarplensError } from '../protocol/errors';

const PART = /\s+|\\([\s\S])|'([^']*)'|"((?:[^"\\]|\\[\s\S])*)"|([^\s\\'"]+)|([\s\S])/g;

/**
 * Splits a command line as a shell would, and does nothing else that a shell does: `$HOME`, `*`, `#`, `;` and `>` stay
 * text. The shell-quote package expands or drops those, and accepts a quote that is never closed.
 */
export function splitWords(line: string, what: string): string[] {
  const words: string[] = [];
  let inWord = false;
  for (const [, escaped, single, double, bare, stray] of line.matchAll(PART)) {
    if (stray) {
      const cause = stray === '\\' ? 'A backslash ends' : `A quote (${stray}) is never closed in`;
      throw new WarplensError('bad-input', `${cause} ${what}.`, `Write \\${stray} for the character itself.`);
    }
    const part = escaped ?? single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? bare;
    if (part !== undefined) words.push((inWord ? words.pop() : '') + part);
    inWord = part !== undefined;
  }
  return words;
}

/** Makes any text one word of a POSIX shell. */
export const shellWord = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** The reverse of `splitWords`, with quotes only where they are needed. */
export const joinWords = (words: string[]) =>
  words.map((word) => (/^[\p{L}\p{N}_@%+=:,./-]+$/u.test(word) ? word : shellWord(word))).join(' ');
