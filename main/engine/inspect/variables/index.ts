import { consoleCommand, evaluateCommand } from '../../../../gdbmi/commands';
import { quote } from '../../../../gdbmi/quote';
import type { Scope } from '../../../../protocol/coordinates';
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
import { rereader } from '../../backends/cuda-gdb/caller-variables';
import { ignoreRefusal } from '../../backends/cuda-gdb/connection';
import { assertReadOnly, doubtAboutRegisters, printedValue } from '../../backends/cuda-gdb/expressions';
import { isInMemory } from '../../backends/cuda-gdb/printed-types';
import type { Stop } from '../../control/stop';
import type { Feature } from '../../engine';
import { withFenceExplained } from '../memory/fence';
import { operand, unavailableVariable } from './describe';
import { IN_DEVICE_MEMORY, namesDeviceVariable, throughDevice } from './device-pointers';
import { frameVariables } from './frame';
import { describeExpression, type Reader, readerIn, withObjectAt } from './objects';
import { TreeBuilder } from './tree';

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
          const reread = rereader(stop.session, scope, send);
          const print = async (expression: string) =>
            send(consoleCommand(`with print elements ${PREVIEW_ELEMENTS} -- output (${await reread(expression)})`));
          return Promise.allSettled(expressions.map(print));
        },
        { signal, priority: 'bulk' },
      ),
    ]);
    // A preview does not say which members are in registers, so under a doubt there is none.
    return expressions.flatMap((expression, at): [string, Value][] => {
      const reply = replies[at];
      const printed = reply?.status === 'fulfilled' && reply.value.output.replace(/^(\(.*?\) )?@0x[0-9a-f]+: /, '');
      return printed && !doubt ? [[expression, printedValue(printed)]] : [];
    });
  });

  engine.handle(assignVariable, async ({ stop: id, scope, ref, value }) => {
    const { session } = engine.stop(id);
    if (!session.state.abilities.live)
      throw new WarplensError('unsupported', 'A dump cannot be changed.', 'Launch the program to edit its variables.');
    const assign = async (reader: Reader) => {
      const [place, readable] = await Promise.all([reader.reread(ref.expression), reader.reread(value)]);
      if (ref.path.length > 0)
        return withObjectAt(reader, ref, (name) => reader.send(`-var-assign ${quote(name)} ${quote(readable)}`));
      if (place !== ref.expression && !place.includes('->') && /^\w+$/.test(ref.expression)) {
        const why = `cuda-gdb cannot change ${ref.expression} while its function is inside this call.`;
        throw new WarplensError('unsupported', why, 'Step out first.');
      }
      return reader.send(evaluateCommand(`${operand(place)} = (${readable})`));
    };
    await session.control.modify(({ send }) => assign(readerIn(session, scope, send)), { scope });
  });
};

async function watched(stop: Stop, scope: Scope, expression: string, signal: AbortSignal): Promise<Variable> {
  try {
    assertReadOnly(expression);
  } catch (error) {
    return unavailableVariable(expression, { state: 'error', reason: toProblem(error).message });
  }
  const describe = (part: string, name = part) =>
    stop.read(scope, ({ send }) => describeExpression(readerIn(stop.session, scope, send), part, name), { signal });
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
    if (value?.state === 'unreadable') return { ...variable, value: withFenceExplained(stop.session, value) };
    const plain = ref && /^[\w.]+(\[\d+\][\w.]*)*$/.test(ref.expression);
    const trusted = plain && (isInMemory(space) || /^(threadIdx|blockIdx|blockDim|gridDim)\b/.test(ref.expression));
    return !reason || trusted || value?.state !== 'available'
      ? variable
      : { ...variable, value: { state: 'unreliable', text: value.text, reason } };
  };
}
