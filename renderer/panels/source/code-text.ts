/** What can be told about names from the text of a source alone. */

const NOT_CODE = /\/\/.*|\/\*.*?(?:\*\/|$)|"(?:[^"\\]|\\.)*"|(?:^|\s)#.*/g;
const withoutComments = (line: string) => line.replace(NOT_CODE, (match) => ' '.repeat(match.length));

/** The name at an offset into a line, with what leads up to it: `a.rows[i]->x` at `x`. */
export function expressionAt(line: string, offset: number): string | undefined {
  const code = withoutComments(line);
  const end = offset + code.slice(offset).search(/\W|$/);
  let start = code.slice(0, end).search(/\w*$/);
  if (!/^[A-Za-z_]/.test(code.slice(start, end))) return undefined;
  for (let joint = jointBefore(code, start); joint < start; joint = jointBefore(code, start)) {
    const owner = code.slice(0, beforeSubscripts(code, joint));
    start = owner.search(/\w*$/);
    // The member of a call's result is not the variable of that name.
    if (start === owner.length) return undefined;
  }
  return code.slice(start, end);
}

const jointBefore = (code: string, at: number) => code.slice(0, at).search(/(?:\.|->|::)?$/);

function beforeSubscripts(code: string, end: number): number {
  let at = end;
  for (let depth = 0; at > 0 && (depth > 0 || code[at - 1] === ']'); at--) {
    depth += Number(code[at - 1] === ']') - Number(code[at - 1] === '[');
  }
  return at;
}

const MAX_FUNCTION_LINES = 2000;

const HOLDS_FUNCTIONS =
  /^\s*(?:(?:template\s*<.*>\s*)?(?:namespace|struct|class|union)\b[^(]*$|class \w+.*:$|extern "C"\s*\{?$)/;
/** Blank lines and labels say nothing about how deep the code around them is. */
const UNNESTED = /^\s*(?:(?!else|try|finally|except)\w+:)?\s*$/;
const indentOf = (line: string) => line.search(/\S/);

/** The line that opens the outermost block around `line` that is not a class or a namespace. */
function headOf(codeAt: (line: number) => string, line: number): number {
  let head = line;
  for (let at = line - 1; at >= Math.max(1, line - MAX_FUNCTION_LINES); at--) {
    const [code, headCode] = [codeAt(at), codeAt(head)];
    const indent = indentOf(headCode);
    // A bracket that starts a line belongs to what stands above it.
    const continued = /^\s*[{})]/.test(headCode) || UNNESTED.test(headCode);
    if (!continued && indent === 0) break;
    if (UNNESTED.test(code) || (indent >= 0 && indentOf(code) >= indent + Number(continued))) continue;
    if (HOLDS_FUNCTIONS.test(code) || (code.trim() === '{' && HOLDS_FUNCTIONS.test(codeAt(Math.max(1, at - 1))))) break;
    head = at;
  }
  return head;
}

/** The lines of the function that holds `line`, as far as its indentation tells. */
export function functionAround(lineAt: (line: number) => string, count: number, line: number) {
  const codeAt = (at: number) => withoutComments(lineAt(at)).trimEnd();
  const first = headOf(codeAt, line);
  const indent = indentOf(codeAt(first));
  let last = line;
  for (let at = line + 1; at <= Math.min(count, line + MAX_FUNCTION_LINES); at++) {
    const code = codeAt(at);
    if (UNNESTED.test(code)) continue;
    const depth = indentOf(code);
    if (depth < indent || (depth === indent && !/^\s*[{})]/.test(code))) break;
    last = at;
  }
  return { first, last };
}

/** The variables that a line names, members aside. */
export const namesIn = (line: string) => [...new Set(withoutComments(line).match(/(?<![\w.]|->|::)[A-Za-z_]\w*/g))];

/** Whether the line brings a variable into being, so that it holds rubbish until the line has run. */
export function declares(line: string, name: string): boolean {
  const declaration =
    /(?:^|[;{]|\b(?:for|if|while)\s*\()\s*(?!return\b|else\b|delete\b|throw\b)[\w:]+(?:<[^;]*>)?[\s*&]+(?:\w+[\s*&]+)*(\w+\s*[=;,[{(:][^;]*;?)/g;
  return [...withoutComments(line).matchAll(declaration)].some(([, declarators = '']) =>
    new RegExp(`^${name}\\b|,[\\s*&]*${name}\\s*(?:=(?!=)|[,;[{])`).test(declarators.replace(/\([^()]*\)/g, '')),
  );
}
