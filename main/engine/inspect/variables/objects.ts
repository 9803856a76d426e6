import { MiError } from '../../../../gdbmi/client';
import { quote } from '../../../../gdbmi/quote';
import { integer, type MiTuple, text, tuples } from '../../../../gdbmi/records';
import type { Scope } from '../../../../protocol/coordinates';
import { toProblem } from '../../../../protocol/errors';
import type { Variable, VariableRef } from '../../../../protocol/variables';
import { attached } from '../../attached';
import { type Reread, rereader } from '../../backends/cuda-gdb/caller-variables';
import type { Send } from '../../backends/cuda-gdb/connection';
import { evaluate, failedValue } from '../../backends/cuda-gdb/expressions';
import type { Session } from '../../control/session';
import { describeVariable, operand, unavailableVariable } from './describe';

/** Variable objects die on a focus switch, so each lives only as long as the function that makes it. */
export interface Reader {
  send: Send;
  session: Session;
  reread: Reread;
}

/** `send` reads in `scope`. */
export const readerIn = (session: Session, scope: Scope, send: Send): Reader => ({
  send,
  session,
  reread: rereader(session, scope, send),
});

const ACCESS = ['public', 'private', 'protected'];
const counters = attached<Session, { made: number }>(() => ({ made: 0 }));

async function withObject<T>(reader: Reader, expression: string, body: (fields: MiTuple) => Promise<T>): Promise<T> {
  const readable = await reader.reread(expression);
  const name = `var${++counters(reader.session).made}`;
  try {
    return await body((await reader.send(`-var-create ${name} * ${quote(readable)}`)).fields);
  } finally {
    reader.session.send(`-var-delete ${name}`).catch(() => {});
  }
}

async function listChildren(send: Send, name: string, range = '') {
  const { fields } = await send(`-var-list-children --all-values ${quote(name)} ${range}`.trim());
  return { children: tuples(fields, 'children'), more: fields.has_more === '1' };
}

export function withObjectAt<T>(
  reader: Reader,
  ref: VariableRef,
  body: (name: string, fields: MiTuple) => Promise<T>,
): Promise<T> {
  return withObject(reader, ref.expression, async (root) => {
    let fields: MiTuple | undefined = root;
    for (const step of ref.path)
      [fields] = (await listChildren(reader.send, text(fields, 'name') ?? '', `${step} ${step + 1}`)).children;
    return body(text(fields, 'name') ?? '', fields ?? {});
  });
}

export async function describeExpression(reader: Reader, expression: string, name = expression): Promise<Variable> {
  try {
    const fields = await withObject(reader, expression, async (created) => created);
    const variable = describeVariable(name, fields, { expression, path: [] });
    return fields.value === '' && variable.kind === 'scalar'
      ? { ...variable, value: await evaluate(reader.send, await reader.reread(expression)) }
      : variable;
  } catch (error) {
    const { code, message, remedy } = toProblem(error);
    if (code === 'unsupported')
      return unavailableVariable(name, { state: 'unreadable', reason: `${message} ${remedy}` });
    if (!(error instanceof MiError)) throw error;
    // "unable to create variable object" names no cause; evaluating does.
    const value = await evaluate(reader.send, await reader.reread(expression));
    return unavailableVariable(name, value.state === 'available' ? failedValue(error.message) : value);
  }
}

/** One by one: listing any child of a long array makes cuda-gdb create them all. */
export function elements(reader: Reader, expression: string, from: number, count: number): Promise<Variable[]> {
  const indexes = Array.from({ length: count }, (_, offset) => from + offset);
  return Promise.all(indexes.map((at) => describeExpression(reader, `${operand(expression)}[${at}]`, `[${at}]`)));
}

export type Children = { variables: Variable[]; more: boolean } | { arrayLength: number } | { pointsToScalar: true };

/** The members of a struct, or of the struct behind a pointer; the elements of a short array; a container's first `count`. */
export function childrenOf(reader: Reader, ref: VariableRef, kind: Variable['kind'], count: number): Promise<Children> {
  return withObjectAt(reader, ref, async (name, fields): Promise<Children> => {
    if (fields.dynamic === '1') {
      const { children, more } = await listChildren(reader.send, name, `0 ${count}`);
      const isMap = fields.displayhint === 'map';
      const label = (child: MiTuple, at: number) =>
        isMap ? `[${at >> 1}] ${at % 2 ? 'value' : 'key'}` : (text(child, 'exp') ?? '');
      return {
        variables: children.map((child, at) =>
          describeVariable(label(child, at), child, { ...ref, path: [...ref.path, at] }),
        ),
        more,
      };
    }
    const isArray = /^\[\d+\]$/.test(text(fields, 'value') ?? '');
    const length = integer(fields, 'numchild') ?? 0;
    if (isArray && length > count) return { arrayLength: length };
    const { children } = await listChildren(reader.send, name);
    if (kind === 'pointer' && ref.path.length === 0 && text(children[0], 'exp')?.startsWith('*'))
      return { pointsToScalar: true };
    const prefix = `${operand(ref.expression)}${isArray ? '' : kind === 'pointer' ? '->' : '.'}`;
    return { variables: await flatten(reader.send, children, ref, prefix, isArray), more: false };
  });
}

/** `public` and anonymous unions are nodes to cuda-gdb, but not to the user. */
async function flatten(
  send: Send,
  children: MiTuple[],
  parent: VariableRef,
  prefix: string,
  isArray: boolean,
  root = parent,
): Promise<Variable[]> {
  const lists = children.map(async (child, at) => {
    const label = text(child, 'exp') ?? '';
    const name = text(child, 'name') ?? '';
    const byPath = { expression: parent.expression, path: [...parent.path, at] };
    if ((ACCESS.includes(label) && child.type === undefined) || label.startsWith('<anonymous')) {
      return flatten(send, (await listChildren(send, name)).children, byPath, prefix, false, root);
    }
    const shown = isArray ? `[${label}]` : label;
    if (root.path.length > 0) return [describeVariable(shown, child, byPath)];
    // A base class is a child named after its type, directly under the object.
    const isBase = parent === root && !isArray && text(child, 'type')?.endsWith(label) && child.value === '{...}';
    const expression = isBase
      ? text((await send(`-var-info-path-expression ${quote(name)}`)).fields, 'path_expr')
      : prefix + shown;
    return [describeVariable(shown, child, expression ? { expression, path: [] } : byPath)];
  });
  return (await Promise.all(lists)).flat();
}
