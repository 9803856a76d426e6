import { consoleCommand, evaluateCommand } from '../../../../gdbmi/commands';
import { quote } from '../../../../gdbmi/quote';
import { text, tuples } from '../../../../gdbmi/records';
import { type Scope, threadKey } from '../../../../protocol/coordinates';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import type { Value } from '../../../../protocol/values';
import {
  assignVariable,
  evaluateExpression,
  listVariables,
  previewValues,
  type Variable,
  variableTree,
} from '../../../../protocol/variables';
import type { Feature } from '../../engine';
import { assertReadOnly, doubtAboutRegisters, printedValue } from '../../expressions';
import { ignoreRefusal } from '../../focus';
import type { Stop } from '../../stop';
import { describeVariable, isInMemory, operand, unavailableVariable } from './describe';
import { IN_DEVICE_MEMORY, namesDeviceVariable, throughDevice } from './device-pointers';
import { describeExpression, withObjectAt } from './objects';
import { TreeBuilder } from './tree';

const MAX_VARIABLES = 2000;
const PREVIEW_ELEMENTS = 16;

/** The distribution's printers for the C++ library, which cuda-gdb does not look for by itself. */
const PRINTERS = '/usr/share/gdb/auto-load';

export const variablesFeature: Feature = (engine) => {
  engine.onSession((session) =>
    session.hooks.configure.push(() => {
      const commands = [`add-auto-load-scripts-directory ${PRINTERS}`, `add-auto-load-safe-path ${PRINTERS}`].map(
        consoleCommand,
      );
      return Promise.all(
        [...commands, '-enable-pretty-printing'].map((command) => session.send(command).catch(ignoreRefusal)),
      );
    }),
  );

  engine.handle(listVariables, async ({ stop: id, scope }) => {
    const stop = engine.stop(id);
    const [variables, review] = await Promise.all([frameVariables(stop, scope), reviewerFor(stop, scope)]);
    return variables.map(review);
  });

  engine.handle(evaluateExpression, async ({ stop: id, scope, expression }, { signal }) => {
    const stop = engine.stop(id);
    const [variable, review] = await Promise.all([watched(stop, scope, expression, signal), reviewerFor(stop, scope)]);
    return review(variable);
  });

  engine.handle(variableTree, async ({ stop: id, scope, expressions, open }, { signal }) => {
    const stop = engine.stop(id);
    const [roots, review] = await Promise.all([
      expressions
        ? Promise.all(expressions.map((expression) => watched(stop, scope, expression, signal)))
        : frameVariables(stop, scope),
      reviewerFor(stop, scope),
    ]);
    return new TreeBuilder(stop, scope, signal, open, review).nodes(roots);
  });

  engine.handle(previewValues, async ({ stop: id, scope, expressions }, { signal }) => {
    expressions.forEach(assertReadOnly);
    const stop = engine.stop(id);
    const [doubt, replies] = await Promise.all([
      doubtIn(stop, scope),
      stop.read(
        scope,
        ({ send }) => {
          const print = (expression: string) =>
            consoleCommand(`with print elements ${PREVIEW_ELEMENTS} -- output (${expression})`);
          return Promise.all(expressions.map((expression) => send(print(expression)).catch(ignoreRefusal)));
        },
        { signal, priority: 'bulk' },
      ),
    ]);
    // A preview does not say which members are in registers, so under a doubt there is none.
    return expressions.flatMap((expression, at): [string, Value][] => {
      const printed = replies[at]?.output.replace(/^(\(.*?\) )?@0x[0-9a-f]+: /, '');
      return printed && !doubt ? [[expression, printedValue(printed)]] : [];
    });
  });

  engine.handle(assignVariable, async ({ stop: id, scope, ref, value }) => {
    const { session } = engine.stop(id);
    if (!session.state.abilities.live)
      throw new WarplensError('unsupported', 'A dump cannot be changed.', 'Launch the program to edit its variables.');
    await session.control.modify(
      (send) =>
        ref.path.length === 0
          ? send(evaluateCommand(`${operand(ref.expression)} = (${value})`))
          : withObjectAt({ send, session }, ref, (name) => send(`-var-assign ${quote(name)} ${quote(value)}`)),
      { scope },
    );
  });
};

/** `--simple-values`, since `--all-values` prints every array whole. */
function frameVariables(stop: Stop, scope: Scope): Promise<Variable[]> {
  return stop.cached(`variables ${threadKey(scope.thread)} ${scope.frame}`, () =>
    stop.read(scope, async ({ send }) => {
      const rows = tuples((await send('-stack-list-variables --simple-values')).fields, 'variables').slice(
        0,
        MAX_VARIABLES,
      );
      // The innermost of two variables with one name comes first, and only it can be named.
      const named = new Set<string>();
      const variables = rows.map((row) => {
        const name = text(row, 'name') ?? '';
        const ref = named.has(name) ? undefined : { expression: name, path: [] };
        named.add(name);
        return { ...describeVariable(name, row, ref), argument: row.arg === '1' };
      });
      // Arguments keep their order. Locals come in that of a hash table.
      return variables.sort(
        (a, b) => Number(b.argument) - Number(a.argument) || (a.argument ? 0 : a.name.localeCompare(b.name)),
      );
    }),
  );
}

async function watched(stop: Stop, scope: Scope, expression: string, signal: AbortSignal): Promise<Variable> {
  try {
    assertReadOnly(expression);
  } catch (error) {
    return unavailableVariable(expression, { state: 'error', reason: toProblem(error).message });
  }
  const describe = (part: string, name = part) =>
    stop.read(scope, ({ send }) => describeExpression({ send, session: stop.session }, part, name), { signal });
  const standsIn =
    scope.thread.kind === 'host' &&
    (await namesDeviceVariable(stop, scope, expression, await frameVariables(stop, scope)));
  const safe = standsIn ? undefined : await throughDevice(stop, scope, expression, describe);
  return safe
    ? describe(safe, expression)
    : unavailableVariable(expression, { state: 'unreadable', reason: IN_DEVICE_MEMORY });
}

async function doubtIn(stop: Stop, scope: Scope): Promise<string | undefined> {
  if (scope.thread.kind === 'host') return undefined;
  return doubtAboutRegisters(stop, await stop.read(scope, async ({ thread }) => thread));
}

/** Where the thread's registers are in doubt, so is everything but a plain variable that is known to be in memory. */
async function reviewerFor(stop: Stop, scope: Scope): Promise<(variable: Variable) => Variable> {
  const reason = await doubtIn(stop, scope);
  return (variable) => {
    const { value, space, ref } = variable;
    const plain = ref && /^[\w.]+(\[\d+\][\w.]*)*$/.test(ref.expression);
    const trusted = plain && (isInMemory(space) || /^(threadIdx|blockIdx|blockDim|gridDim)\b/.test(ref.expression));
    return !reason || trusted || value?.state !== 'available'
      ? variable
      : { ...variable, value: { state: 'unreliable', text: value.text, reason } };
  };
}
