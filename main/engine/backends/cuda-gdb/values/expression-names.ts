import { WarplensError } from '../../../../../protocol/errors';

const WRITES = /\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)|\$_shell\b/;
const LITERALS = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;
/** An identifier that is no member, register, address space, part of a number or part of a qualified name. */
const BARE_NAME = /(?<![\w$@]|(?:\.|->|::)\s*)[A-Za-z_]\w*(?!\w|\s*::)/g;
const KEYWORDS =
  /^(bool|char|short|int|long|float|double|void|signed|unsigned|const|volatile|struct|class|union|enum|typeof|decltype|sizeof|alignof|true|false|nullptr|and|or|not|xor|\w+_cast)$/;
const BUILT_INS = /^(threadIdx|blockIdx|blockDim|gridDim|clusterIdx|clusterDim|warpSize)$/;

/** The expression with each string and character literal replaced, so that a pattern sees only code. */
export const withoutLiterals = (expression: string, standIn = '""') => expression.replace(LITERALS, standIn);

/** The same, with each at its own length, so that positions hold. */
export const blankLiterals = (expression: string) =>
  expression.replace(LITERALS, (literal) => `"${' '.repeat(literal.length - 2)}"`);

/** What an expression refers to: names whose meaning depends on the frame, and registers. */
export function namesIn(expression: string): { names: string[]; registers: string[] } {
  const code = withoutLiterals(expression);
  const unique = (pattern: RegExp) => [...new Set(code.match(pattern))];
  return {
    names: unique(BARE_NAME).filter((name) => !KEYWORDS.test(name) && !BUILT_INS.test(name)),
    registers: unique(/(?<=\$)U?[RP]\d+\b/g),
  };
}

export const replaceNames = (expression: string, replacement: (name: string) => string) =>
  expression.replace(new RegExp(`(${LITERALS.source})|${BARE_NAME.source}`, 'g'), (match, literal) =>
    literal ? match : replacement(match),
  );

/** Parentheses only where they are needed, since the user sees these expressions. */
export const operand = (expression: string) =>
  /^[\w$:]+(\.\w+|->\w+|\[\w+\])*$/.test(expression) ? expression : `(${expression})`;

/** Function calls need no check here: cuda-gdb refuses them while a stop lasts. */
export function assertReadOnly(expression: string): void {
  if (!WRITES.test(withoutLiterals(expression))) return;
  throw new WarplensError(
    'bad-input',
    'This expression would change the program.',
    'Use == to compare; edit a value to change it.',
  );
}
