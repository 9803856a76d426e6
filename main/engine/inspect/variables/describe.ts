import { integer, type MiTuple, text } from '../../../../gdbmi/records';
import type { Value } from '../../../../protocol/values';
import type { Variable, VariableRef } from '../../../../protocol/variables';
import { printedValue } from '../../backends/cuda-gdb/expressions';
import { splitType } from '../../backends/cuda-gdb/printed-types';

/** Reads a row of `-stack-list-variables --simple-values`, or a variable object. */
export function describeVariable(name: string, fields: MiTuple, ref: VariableRef | undefined): Variable {
  const { type, space } = splitType(text(fields, 'type') ?? '');
  const printed = text(fields, 'value');
  const children = integer(fields, 'numchild');
  const base = { name, type, ...(space && { space }), ...(ref && { ref }) };

  const declared = /^[^[(]*(?:\(&&?\))?\[(\d+)\]/.exec(type.slice(type.lastIndexOf('>') + 1))?.[1];
  const length = /^\[(\d+)\]$/.exec(printed ?? '')?.[1] ?? declared;
  if (length !== undefined)
    return { ...base, kind: 'array', length: Number(length), expandable: ref !== undefined && length !== '0' };
  if (printed === undefined || printed === '{...}') return { ...base, kind: 'struct', expandable: ref !== undefined };

  // A variable object whose memory cannot be read has an empty value and no error.
  const value: Value =
    printed === ''
      ? { state: 'unreadable', reason: 'cannot be read' }
      : printedValue(printed.replace(/^@0x[0-9a-f]+: /, ''));
  const shown = 'text' in value ? value.text : '';
  if (fields.dynamic === '1' || shown.startsWith('{')) {
    return { ...base, kind: 'struct', value, expandable: ref !== undefined && fields.displayhint !== 'string' };
  }
  if (!/^0x[0-9a-f]+\b/.test(shown)) return { ...base, kind: 'scalar', value, expandable: false };
  const opaque = /^0x0\b/.test(shown) || /\bvoid \*( ?const)?$|\(\*[^)]*\)\(/.test(type) || children === 0;
  return { ...base, kind: 'pointer', value, expandable: ref !== undefined && !opaque };
}

export const unavailableVariable = (name: string, value: Value): Variable => ({
  name,
  type: '',
  kind: 'scalar',
  value,
  expandable: false,
});

/** Parentheses only where they are needed, since the user sees these expressions. */
export const operand = (expression: string) =>
  /^[\w$:]+(\.\w+|->\w+|\[\w+\])*$/.test(expression) ? expression : `(${expression})`;
