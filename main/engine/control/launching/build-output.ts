import { posix } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { BuildLine } from '../../../../protocol/launching';

/** The first error is the one to fix, and the end says how the build ended, so the middle is dropped. */
const KEPT_AT_EACH_END = 1000;
const MAX_LINE_CHARS = 2000;
const MAX_FOLDERS = 50;

/** gcc, clang and linkers write FILE:LINE:, nvcc writes FILE(LINE):, and ptxas FILE, line LINE;. */
const PLACE =
  /^(?:In file included from |\s+from |ptxas )?([^\s:(][^:(]*?\.\w+)(?::(\d+)[:,]|\((\d+)\):|, line (\d+);)/;
/** make says where it goes; ninja and `cmake --build` give paths from the folder that they enter. */
const ENTERS = /^\S+: Entering directory [`'](.*)'$/;

/** A build's output, with what each line says about a source. */
export class BuildOutput {
  lines: BuildLine[] = [];
  omitted = 0;
  /** The latest first. */
  private readonly folders: string[];
  private readonly candidates = new WeakMap<BuildLine, string[]>();

  constructor(folder: string) {
    this.folders = [folder];
  }

  add(raw: string): void {
    const text = stripVTControlCharacters(raw.slice(0, MAX_LINE_CHARS));
    const entered = ENTERS.exec(text)?.[1];
    if (entered) this.folders.unshift(posix.resolve(this.folders.at(-1) ?? '/', entered));
    if (this.folders.length > MAX_FOLDERS) this.folders.splice(-2, 1);
    const line: BuildLine = { text, tone: toneOf(text) };
    const [, name, ...numbers] = PLACE.exec(text) ?? [];
    const files = name ? this.folders.map((folder) => posix.resolve(folder, name)) : [];
    if (files[0]) line.location = { file: files[0], line: Math.max(1, Number(numbers.find(Boolean))) };
    this.candidates.set(line, [...new Set(files)]);
    this.lines.push(line);
    if (this.lines.length <= 2 * KEPT_AT_EACH_END) return;
    const [dropped] = this.lines.splice(KEPT_AT_EACH_END, 1);
    // The first error is kept, however long the output before it.
    const first = dropped?.tone === 'error' && this.lines[KEPT_AT_EACH_END - 1]?.tone !== 'error';
    if (first) this.lines[KEPT_AT_EACH_END - 1] = dropped;
    this.omitted++;
  }

  /** A parallel build is in several folders at once. Keeps only the links to files that exist. */
  async settle(exists: (file: string) => Promise<boolean>): Promise<void> {
    const files = [...new Set(this.lines.flatMap((line) => this.candidates.get(line) ?? []))].slice(0, 500);
    const found = await Promise.all(files.map(exists));
    const existing = new Set(files.filter((_, at) => found[at]));
    for (const line of this.lines) {
      const file = this.candidates.get(line)?.find((candidate) => existing.has(candidate));
      line.location = file && line.location ? { ...line.location, file } : undefined;
    }
  }
}

function toneOf(text: string): BuildLine['tone'] {
  if (/(^|[\s;])(error|fatal)( #?[\w-]+)? *:|undefined reference|\*\*\* |^CMake Error/.test(text)) return 'error';
  return /(^|[\s;])warning( #?[\w-]+)? *:/.test(text) ? 'warning' : undefined;
}
