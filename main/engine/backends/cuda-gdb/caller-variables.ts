import { MiError } from '../../../../gdbmi/client';
import { evaluateCommand } from '../../../../gdbmi/commands';
import type { Scope } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import type { Session } from '../../control/session';
import type { Stop } from '../../control/stop';
import { consoleOutput, ignoreRefusal, type Send, type TransactionOptions } from './connection';
import { namesIn, replaceNames } from './expression-names';
import { isInMemory, splitType } from './printed-types';

/**
 * In a caller's frame on the GPU, cuda-gdb 13 takes a variable that is not exactly one register, such as a pointer, a
 * `size_t` or a `double`, from the innermost frame, where a callee may keep something else. It does unwind single
 * registers, so such a variable is put together from those.
 */

/** Gives an expression that cuda-gdb reads truly. Throws `unsupported` where there is none. */
export type Reread = (expression: string) => Promise<string>;

const ONE_REGISTER = /^(const |volatile )*(unsigned int|int|float|u?int32_t)$/;
/** Any function that calls another saves R20 and R21, its return address. */
const SAVED_REGISTER = /\bR(?!2[01]\b)\d+ at 0x/;
/** A chain of calls this long is taken to reuse registers. */
const MAX_CALLEES_ASKED = 16;

const misreadsIn = (session: Session, { thread, frame }: Scope) =>
  frame > 0 && thread.kind !== 'host' && !session.state.debugger?.version.startsWith('12.');

/** By the type that cuda-gdb prints for a variable, which spares asking about most. */
export function mayBeMisread(printedType: string): boolean {
  const { type, space } = splitType(printedType);
  return !isInMemory(space) && !ONE_REGISTER.test(type);
}

/** Whether the variables for which `mayBeMisread` holds are at risk in the scope that `send` reads in. */
export async function registersAreReused(session: Session, scope: Scope, send: Send): Promise<boolean> {
  if (!misreadsIn(session, scope)) return false;
  if (scope.frame > MAX_CALLEES_ASKED) return true;
  const callees = Array.from({ length: scope.frame }, (_, level) => consoleOutput(send, `info frame level ${level}`));
  return (await Promise.all(callees)).some((frame) => SAVED_REGISTER.test(frame));
}

/** For the length of one transaction, in whose scope `send` reads. It asks nothing in an innermost or a host frame. */
export function rereader(session: Session, scope: Scope, send: Send): Reread {
  if (!misreadsIn(session, scope)) return async (expression) => expression;
  let reused: Promise<boolean> | undefined;
  const known = new Map<string, Promise<string>>();
  const trueName = (name: string): Promise<string> => {
    const text = known.get(name) ?? lookUp(name);
    known.set(name, text);
    return text;
  };
  const lookUp = async (name: string) => {
    reused ??= registersAreReused(session, scope, send);
    const [atRisk, storage, declared, registers] = await Promise.all([
      reused,
      consoleOutput(send, `info address ${name}`),
      consoleOutput(send, `ptype/rmt ${name}`),
      registersOf(send, name),
    ]);
    if (atRisk && storage.includes('field of the local class')) return `${await trueName('this')}->${name}`;
    if (!atRisk && !registers?.includes('spilled')) return name;
    const type = declared.replace(/^type = /, '').trim();
    const isReference = /&( @register)?$/.test(type);
    return isReference || (registers && !/^\$U?R\d+$/.test(registers)) ? fromRegisters(name, type, registers) : name;
  };
  return async (expression) => {
    const { names } = namesIn(expression);
    const texts = await Promise.all(names.map(trueName));
    return replaceNames(expression, (name) => texts[names.indexOf(name)] ?? name);
  };
}

/** The same, outside any transaction. */
export async function rereadAt(stop: Stop, scope: Scope, expression: string, options?: TransactionOptions) {
  if (!misreadsIn(stop.session, scope)) return expression;
  return stop.read(scope, ({ send }) => rereader(stop.session, scope, send)(expression), options);
}

/** Only the refusal to take a variable's address names its registers. That of a reference is not refused. */
const registersOf = (send: Send, name: string) =>
  send(evaluateCommand(`&${name}`)).then(
    () => undefined,
    (error) => (error instanceof MiError ? /is in register (.*)/.exec(error.message)?.[1] : ignoreRefusal(error)),
  );

function fromRegisters(name: string, type: string, registers: string | undefined): string {
  const [, low, high] = /^(\$U?R\d+)\/(\$U?R\d+)$/.exec(registers ?? '') ?? [];
  if (!high) {
    throw new WarplensError(
      'unsupported',
      `cuda-gdb cannot read ${name} truly while its function is inside this call.`,
      'Step out, or look at the value where it came from.',
    );
  }
  const bits = `((unsigned long)(unsigned)${high}<<32|(unsigned)${low})`;
  // A cast to an array keeps the bits, where one to a number would convert them.
  return /^[^{*]*\bdouble$/.test(type) ? `((double[1])${bits})[0]` : `((typeof(${name}))${bits})`;
}
