import { blankOut, leadingBreaks, NOT_CODE, PYTHON_NOT_CODE, statements } from './code-kind';

/** A function that is not inside another. */
export interface SourceFunction {
  name: string;
  /** With those of the classes and namespaces around it. */
  signature: string;
  firstLine: number;
  lastLine: number;
}

/** By the text alone, since an edited file has no debug information yet. */
export function functionsIn(file: string, lines: string[]): SourceFunction[] {
  const source = lines.join('\n');
  return file.endsWith('.py')
    ? pythonFunctions(blankOut(source, PYTHON_NOT_CODE), lines.length)
    : bracedFunctions(blankOut(source, NOT_CODE));
}

/** The first word before a bracket that is not an attribute, such as `__launch_bounds__`. */
const NAME = /\b(?!__\w+__|alignas|decltype)(operator\W*?|\w+)\s*(?:<[^()<>]*>\s*)?\(/;

function bracedFunctions(code: string): SourceFunction[] {
  const found: SourceFunction[] = [];
  const around: string[] = [];
  let open: (Omit<SourceFunction, 'lastLine'> & { depth: number }) | undefined;
  let [line, headerStart, headerLine] = [1, 0, 1];
  for (const { 0: mark, index } of code.matchAll(/[\n{};]/g)) {
    if (mark === '\n') {
      line++;
      continue;
    }
    if (mark === '{') {
      const header = open ? '' : code.slice(headerStart, index);
      const name = NAME.exec(header)?.[1];
      const depth = around.push(header) - 1;
      if (name) open = { name, signature: around.join('{'), firstLine: headerLine + leadingBreaks(header), depth };
    } else if (mark === '}') {
      around.pop();
      if (open?.depth === around.length) {
        found.push({ name: open.name, signature: open.signature, firstLine: open.firstLine, lastLine: line });
        open = undefined;
      }
    }
    [headerStart, headerLine] = [index + 1, line];
  }
  return found;
}

function pythonFunctions(code: string, lineCount: number): SourceFunction[] {
  const found: SourceFunction[] = [];
  const around: { indent: number; text: string; opened?: SourceFunction }[] = [];
  for (const { line, indent, text } of statements(code)) {
    while ((around.at(-1)?.indent ?? -1) >= indent) {
      const opened = around.pop()?.opened;
      if (opened) opened.lastLine = line - 1;
    }
    const [, keyword, name] = /^(?:async\s+)?(def|class)\s+(\w+)/.exec(text) ?? [];
    if (!name || around.at(-1)?.opened) continue;
    const signature = [...around.map((outer) => outer.text), text].join('');
    const opened = keyword === 'def' ? { name, signature, firstLine: line, lastLine: lineCount } : undefined;
    if (opened) found.push(opened);
    around.push({ indent, text, opened });
  }
  return found;
}
