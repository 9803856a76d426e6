/**
 * cuda-gdb cannot tell whose line it is until a module is loaded: it moves a breakpoint in device code down to the next
 * line that has host code, and lets one on a host Python line wait for ever. The source's text can tell.
 */
export type CodeKind =
  /** With the lines of the function's braces, and its name if it is a kernel. */
  | { kind: 'device'; openLine: number; lastLine: number; kernel?: string }
  | { kind: 'host-python' }
  | { kind: 'past-the-end' }
  | { kind: 'other' };

export function codeKindAt(file: string, lines: string[], line: number): CodeKind {
  if (line > lines.length) return { kind: 'past-the-end' };
  if (file.endsWith('.py')) return { kind: inPythonKernel(lines, line) ? 'other' : 'host-python' };
  return deviceFunctionAt(lines.join('\n'), line) ?? { kind: 'other' };
}

export const NOT_CODE = /\/\/.*|\/\*[\s\S]*?\*\/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.){1,4}'|^[ \t]*#(?:.*\\\n)*.*/gm;
export const blankOut = (code: string, what: RegExp) => code.replace(what, (match) => match.replace(/[^\n]+/g, ''));

/** Libraries wrap the qualifiers in macros such as CUTLASS_DEVICE and CUTLASS_HOST_DEVICE. */
const isDeviceOnly = (header: string) =>
  /__(?:global|device)__|\b[A-Z0-9_]*_DEVICE(?:_INLINE)?\b\s+[\w[]/.test(header) &&
  !/__host__|HOST/.test(header) &&
  header.includes('(');

const KERNEL_NAME = /__global__(?:[^(]|__\w+__\s*\((?:[^()]|\([^()]*\))*\))*?\b(?!__\w+__)(\w+)\s*(?:<[^()]*>\s*)?\(/;

function deviceFunctionAt(source: string, wanted: number): CodeKind | undefined {
  const code = blankOut(source, NOT_CODE);
  let [line, depth, headerStart, headerLine] = [1, 0, 0, 1];
  let open: { depth: number; firstLine: number; openLine: number; header: string } | undefined;
  for (const { 0: mark, index } of code.matchAll(/[\n{};]/g)) {
    if (mark === '\n') {
      line++;
      continue;
    }
    if (mark === '{') {
      const header = code.slice(headerStart, index);
      // A device lambda begins in the middle of a host statement, whose lines are not its own.
      const firstLine = /\]\s*__device__/.test(header) ? line + 1 : headerLine + leadingBreaks(header);
      if (!open && isDeviceOnly(header)) open = { depth, firstLine, openLine: line, header };
      depth++;
    } else if (mark === '}' && --depth === open?.depth) {
      if (open.firstLine <= wanted && wanted <= line)
        return { kind: 'device', openLine: open.openLine, lastLine: line, kernel: KERNEL_NAME.exec(open.header)?.[1] };
      open = undefined;
    }
    if (!open && line > wanted) return undefined;
    [headerStart, headerLine] = [index + 1, line];
  }
  return undefined;
}

export const leadingBreaks = (header: string) => header.slice(0, header.search(/\S|$/)).split('\n').length - 1;

export const PYTHON_NOT_CODE = /"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*/g;
const COMPILES = /jit\b|kernel\b|\bwp\.func\b/;

/** Within a function that is decorated with, or handed to, something like `triton.jit` or `cuda.jit`. */
function inPythonKernel(lines: string[], wanted: number): boolean {
  const code = blankOut(lines.join('\n'), PYTHON_NOT_CODE);
  const all = statements(code);
  const around: { indent: number; compiled: boolean }[] = [];
  let decorators = '';
  for (const { line, indent, text } of all) {
    if (line > wanted && !decorators) break;
    while ((around.at(-1)?.indent ?? -1) >= indent) around.pop();
    const name = /^def\s+(\w+)/.exec(text)?.[1];
    const handedOver = () => all.some((other) => COMPILES.test(other.text) && other.text.includes(`(${name}`));
    if (name) around.push({ indent, compiled: COMPILES.test(decorators) || handedOver() });
    decorators = text.startsWith('@') ? decorators + text : '';
  }
  return around.some(({ compiled }) => compiled);
}

/** Lines, with those that continue an open bracket joined to the first. */
export function statements(code: string): { line: number; indent: number; text: string }[] {
  const found: ReturnType<typeof statements> = [];
  let depth = 0;
  for (const [at, text] of code.split('\n').entries()) {
    const last = found.at(-1);
    if (depth > 0 && last) last.text += text;
    else if (text.trim()) found.push({ line: at + 1, indent: text.search(/\S/), text: text.trim() });
    depth += (text.match(/[([{]/g)?.length ?? 0) - (text.match(/[)\]}]/g)?.length ?? 0);
  }
  return found;
}
