import { parseSignature } from './signature';

const MAX_DECLARATION_LINES = 100;
const COMMENTS = /\/\/.*|\/\*[\s\S]*?\*\//g;
const QUALIFIERS = /\b(const|volatile|struct|class|enum|typename|__restrict(__)?|__grid_constant__)\b/g;
const BUILT_IN = /^(char|short|int|long|float|double|bool|signed|unsigned)$/;

function nameIn(parameter: string): string | undefined {
  const plain = parameter.replace(/=.*/s, '').replace(QUALIFIERS, ' ').trim();
  const name = /^\w.*[\s*&>]([A-Za-z_]\w*)\s*(\[\w*\]\s*)*$/s.exec(plain)?.[1];
  return name && !BUILT_IN.test(name) ? name : undefined;
}

/**
 * The names of a kernel's parameters as its source spells them, for a build without `-G`. `line` is in the kernel.
 * Undefined if macros or a parameter pack may make them others.
 */
export function parameterNames(lines: string[], line: number, kernel: string): (string | undefined)[] | undefined {
  const text = (count: number) => lines.slice(0, count).join('\n').replace(COMMENTS, ' ');
  const start = text(line).lastIndexOf('__global__');
  // A brace at the start of a line has ended that function, so the line is in another.
  if (start < 0 || /\n}/.test(text(line - 1).slice(start)) || !/^\w+$/.test(kernel)) return undefined;
  const head = /^[^;]*?\)(?=\s*\{)/.exec(text(line + MAX_DECLARATION_LINES).slice(start))?.[0] ?? '';
  const declaration = new RegExp(`\\b${kernel}\\s*(\\(.*)`, 's').exec(head)?.[1];
  if (!declaration || /#|\.\.\./.test(declaration)) return undefined;
  return parseSignature(kernel + declaration).types?.map(nameIn);
}
