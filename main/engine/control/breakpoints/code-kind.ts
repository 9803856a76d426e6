import { type Brace, bracesIn, pythonStatements } from './functions';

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

/** Libraries wrap the qualifiers in macros such as CUTLASS_DEVICE and CUTLASS_HOST_DEVICE. */
const isDeviceOnly = (header: string) =>
  /__(?:global|device)__|\b[A-Z0-9_]*_DEVICE(?:_INLINE)?\b\s+[\w[]/.test(header) &&
  !/__host__|HOST/.test(header) &&
  header.includes('(');

const KERNEL_NAME = /__global__(?:[^(]|__\w+__\s*\((?:[^()]|\([^()]*\))*\))*?\b(?!__\w+__)(\w+)\s*(?:<[^()]*>\s*)?\(/;

function deviceFunctionAt(source: string, wanted: number): CodeKind | undefined {
  let depth = 0;
  let open: (Brace & { depth: number }) | undefined;
  for (const brace of bracesIn(source)) {
    if (brace.opens) {
      // A device lambda begins in the middle of a host statement, whose lines are not its own.
      const firstLine = /\]\s*__device__/.test(brace.header) ? brace.line + 1 : brace.firstLine;
      if (!open && isDeviceOnly(brace.header)) open = { ...brace, firstLine, depth };
      depth++;
    } else if (--depth === open?.depth) {
      const { header, firstLine, line: openLine } = open;
      if (firstLine <= wanted && wanted <= brace.line)
        return { kind: 'device', openLine, lastLine: brace.line, kernel: KERNEL_NAME.exec(header)?.[1] };
      open = undefined;
    }
    if (!open && brace.line > wanted) break;
  }
  return undefined;
}

const COMPILES = /jit\b|kernel\b|\bwp\.func\b/;

/** Within a function that is decorated with, or handed to, something like `triton.jit` or `cuda.jit`. */
function inPythonKernel(lines: string[], wanted: number): boolean {
  const all = pythonStatements(lines);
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
