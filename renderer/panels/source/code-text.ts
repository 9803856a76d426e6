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

/** The lines around `line` up to where, by their first column, its function begins and ends. */
export function functionAround(lineAt: (line: number) => string, count: number, line: number) {
  let [first, last] = [line, line];
  const isEdge = (at: number) => /^(?:\}|def |@)/.test(lineAt(at));
  while (first > Math.max(1, line - MAX_FUNCTION_LINES) && !isEdge(first - 1)) first--;
  while (last < Math.min(count, line + MAX_FUNCTION_LINES) && !isEdge(last)) last++;
  return { first: first > 1 && lineAt(first - 1).startsWith('def ') ? first - 1 : first, last };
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
