import { MiError } from '../../../../gdbmi/client';
import { evaluateCommand } from '../../../../gdbmi/commands';
import { text } from '../../../../gdbmi/records';
import type { Focus } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import type { Value } from '../../../../protocol/values';
import { attached } from '../../attached';
import type { Session } from '../../control/session';
import type { Stop } from '../../control/stop';
import type { Send } from './connection';
import { withoutLiterals } from './expression-names';

const WRITES = /\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)|\$_shell\b/;

/** Function calls need no check here: cuda-gdb refuses them while a stop lasts. */
export function assertReadOnly(expression: string): void {
  if (!WRITES.test(withoutLiterals(expression))) return;
  throw new WarplensError(
    'bad-input',
    'This expression would change the program.',
    'Use == to compare; edit a value to change it.',
  );
}

/** What cuda-gdb printed for a value. */
export function printedValue(printed: string): Value {
  if (printed === '<optimized out>') {
    return { state: 'optimized-out', reason: 'The compiler keeps no value for it at this instruction.' };
  }
  // 12.4 prints only the address of a reference that it cannot follow.
  if (printed === '<unavailable>' || /^@0x[\da-f]+$/.test(printed))
    return { state: 'unreadable', reason: 'The debugger cannot get at this value.' };
  const failure = /^<error(?: reading variable)?:? ?(.*)>$/s.exec(printed)?.[1];
  if (failure !== undefined) return failedValue(failure);
  // With `ptx_cache`, a register that is no longer live shows the last value that cuda-gdb saw in it.
  const remembered = /^\((?:cached|possibly)\) (.*)$/s.exec(printed)?.[1];
  if (remembered === undefined) return { state: 'available', text: printed };
  return { state: 'unreliable', text: remembered, reason: 'No longer live: this is the last value that cuda-gdb saw.' };
}

/** What cuda-gdb said instead of a value. */
export function failedValue(message: string): Value {
  if (/optimized out/.test(message)) return printedValue('<optimized out>');
  if (/MISSING_DATA/.test(message)) return { state: 'unreadable', reason: 'The dump was saved without this memory.' };
  if (/may-call-functions/.test(message))
    return { state: 'error', reason: 'This would call a function; only the console does that.' };
  const unreadable = /Cannot access memory|[Ff]ailed to read|Unable to read|CUDBG_ERROR/.test(message);
  return { state: unreadable ? 'unreadable' : 'error', reason: message };
}

/** Evaluates in the transaction's scope. A bad value is a result; only a stale stop or a dead debugger throws. */
export async function evaluate(send: Send, expression: string): Promise<Value> {
  try {
    return printedValue(text((await send(evaluateCommand(expression))).fields, 'value') ?? '');
  } catch (error) {
    if (error instanceof MiError) return failedValue(error.message);
    throw error;
  }
}

/** Says why a thread's registers cannot be trusted at a stop, or undefined if they can. Must be quick on an ordinary stop. */
export type RegisterDoubt = (stop: Stop, thread: Focus) => Promise<string | undefined>;

/** Features add their reasons here. */
export const registerDoubts = attached<Session, RegisterDoubt[]>(() => []);

/** Call it outside any transaction: a doubt may need one of its own. */
export async function doubtAboutRegisters(stop: Stop, thread: Focus): Promise<string | undefined> {
  const reasons = await Promise.all(registerDoubts(stop.session).map((doubt) => doubt(stop, thread)));
  return reasons.find((reason) => reason !== undefined);
}
