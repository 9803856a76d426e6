import type { Word, WordPart } from 'unbash';

export interface ExpansionContext {
  /** The value of `$NAME` or `${NAME}`, which was written as `text`. */
  reference(name: string, text: string): string;
  lookUp(name: string): string | undefined;
  /** Called with what only a running shell could work out, such as `$(nproc)`. */
  unsupported(text: string): never;
}

/** The value that a shell gives an assignment: quotes are removed and variables replaced. Nothing is run. */
export function expandWord(word: Word, context: ExpansionContext): string {
  return word.parts ? expandParts(word.parts, context) : word.value;
}

const expandParts = (parts: readonly WordPart[], context: ExpansionContext): string =>
  parts.map((part) => expandPart(part, context)).join('');

function expandPart(part: WordPart, context: ExpansionContext): string {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return part.value;
    case 'DoubleQuoted':
    case 'LocaleString':
      return expandParts(part.parts, context);
    // An assignment leaves patterns as they are.
    case 'Glob':
    case 'ExtendedGlob':
    case 'BraceExpansion':
      return /[$`'"\\]/.test(part.text) ? context.unsupported(part.text) : part.text;
    case 'SimpleExpansion':
      // `$1` and `$$` mean nothing outside a script.
      return /^\$[A-Za-z_]/.test(part.text) ? context.reference(part.text.slice(1), part.text) : part.text;
    case 'ParameterExpansion': {
      const { parameter, operation, prefix, index, text } = part;
      if (prefix || index) return context.unsupported(text);
      if (!operation) return context.reference(parameter, text);
      if (operation.type !== 'Default') return context.unsupported(text);
      const value = context.lookUp(parameter);
      const isSet = operation.operator.startsWith(':') ? Boolean(value) : value !== undefined;
      if (operation.operator.endsWith('+')) return isSet ? expandWord(operation.operand, context) : '';
      if (isSet) return value ?? '';
      return operation.operator.endsWith('-') ? expandWord(operation.operand, context) : context.unsupported(text);
    }
    default:
      return context.unsupported(part.text);
  }
}
