import { baseName } from '../../../../common/paths';
import { quote } from '../../../../gdbmi/quote';
import { text, tuples } from '../../../../gdbmi/records';
import type { Frame } from '../../../../protocol/session';
import { consoleOutput, ignoreRefusal, type Transaction } from './connection';

/** Reads `info line`: the innermost line first. A function is named only where it was inlined. */
export function parseLineInfo(output: string): { function?: string; file: string; line: number }[] {
  const [, line, file] = /^Line (\d+) of "(.*?)"/.exec(output) ?? [];
  if (!file) return [];
  const steps: ReturnType<typeof parseLineInfo> = [{ file, line: Number(line) }];
  for (const [, name, at, caller = ''] of output.matchAll(
    /inlined from (.+?) at line (\d+) of (.+?)(?=,? inlined from |\.?$)/gm,
  )) {
    Object.assign(steps.at(-1) ?? {}, { function: name });
    steps.push({ file: caller, line: Number(at) });
  }
  return steps;
}

export const linesAt = async ({ send }: Transaction, pc: string) =>
  parseLineInfo(await consoleOutput(send, `info line *${pc}`));

export async function demangled({ send }: Transaction, name: string): Promise<string> {
  if (!/^_Z\w+$/.test(name)) return name;
  return (await consoleOutput(send, `demangle -l c++ ${name}`)).trim().replace(/\([^()]*\)( const)?$/, '') || name;
}

/** `info line` gives a file as the compiler was given it, and an inlined call's by its last part alone. */
export async function fullPath({ send }: Transaction, file: string, frames: Frame[]): Promise<string> {
  if (file.startsWith('/')) return file;
  const matches = (path: string | undefined) => path?.endsWith(`/${file.replace(/^(\.\.?\/)+/, '')}`);
  const known = frames.map((frame) => frame.file).find(matches);
  if (known) return known;
  const pattern = `^${baseName(file).replace(/[^\w-]/g, '.')}$`;
  const reply = await send(`-file-list-exec-source-files --basename -- ${quote(pattern)}`).catch(ignoreRefusal);
  const paths = new Set(tuples(reply?.fields, 'files').map((entry) => text(entry, 'fullname')));
  const candidates = [...paths].filter(matches);
  return (candidates.length === 1 && candidates[0]) || file;
}
