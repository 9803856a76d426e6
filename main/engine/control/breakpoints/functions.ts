const NOT_CODE = /\/\/.*|\/\*[\s\S]*?\*\/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.){1,4}'|^[ \t]*#(?:.*\\\n)*.*/gm;

const blankOut = (code: string, what: RegExp) => code.replace(what, (match) => match.replace(/[^\n]+/g, ''));

const PYTHON_NOT_CODE = /"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*/g;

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
  return file.endsWith('.py') ? pythonFunctions(lines) : bracedFunctions(lines.join('\n'));
}

/** The first word before a bracket that is not an attribute, such as `__launch_bounds__`. */
const NAME = /\b(?!__\w+__|alignas|decltype)(operator\W*?|\w+)\s*(?:<[^()<>]*>\s*)?\(/;

function bracedFunctions(source: string): SourceFunction[] {
  const found: SourceFunction[] = [];
  const around: string[] = [];
  let open: (Omit<SourceFunction, 'lastLine'> & { depth: number }) | undefined;
  for (const { opens, line, header, firstLine } of bracesIn(source)) {
    if (opens) {
      const name = !open && NAME.exec(header)?.[1];
      const depth = around.push(header) - 1;
      if (name) open = { name, signature: around.join('{'), firstLine, depth };
    } else {
      around.pop();
      if (open?.depth !== around.length) continue;
      found.push({ name: open.name, signature: open.signature, firstLine: open.firstLine, lastLine: line });
      open = undefined;
    }
  }
  return found;
}

export interface Brace {
  opens: boolean;
  line: number;
  /** The code since the last brace or semicolon, and the line on which that starts. */
  header: string;
  firstLine: number;
}

export function* bracesIn(source: string): Generator<Brace> {
  let line = 1;
  for (const [, header = '', mark] of blankOut(source, NOT_CODE).matchAll(/([^{};]*)([{};]|$)/g)) {
    line += breaksIn(header);
    if (mark === '{' || mark === '}')
      yield { opens: mark === '{', line, header, firstLine: line - breaksIn(header.trimStart()) };
  }
}

const breaksIn = (text: string) => text.split('\n').length - 1;

function pythonFunctions(lines: string[]): SourceFunction[] {
  const found: SourceFunction[] = [];
  const around: { indent: number; text: string; opened?: SourceFunction }[] = [];
  for (const { line, indent, text } of pythonStatements(lines)) {
    while ((around.at(-1)?.indent ?? -1) >= indent) {
      const opened = around.pop()?.opened;
      if (opened) opened.lastLine = line - 1;
    }
    const [, keyword, name] = /^(?:async\s+)?(def|class)\s+(\w+)/.exec(text) ?? [];
    if (!name || around.at(-1)?.opened) continue;
    const signature = [...around.map((outer) => outer.text), text].join('');
    const opened = keyword === 'def' ? { name, signature, firstLine: line, lastLine: lines.length } : undefined;
    if (opened) found.push(opened);
    around.push({ indent, text, opened });
  }
  return found;
}

/** Lines, with those that continue an open bracket joined to the first. */
export function pythonStatements(lines: string[]): { line: number; indent: number; text: string }[] {
  const found: ReturnType<typeof pythonStatements> = [];
  let depth = 0;
  for (const [at, text] of blankOut(lines.join('\n'), PYTHON_NOT_CODE).split('\n').entries()) {
    const last = found.at(-1);
    if (depth > 0 && last) last.text += text;
    else if (text.trim()) found.push({ line: at + 1, indent: text.search(/\S/), text: text.trim() });
    depth += (text.match(/[([{]/g)?.length ?? 0) - (text.match(/[)\]}]/g)?.length ?? 0);
  }
  return found;
}
