import { threadKey } from '../../../../../common/coordinates';
import { consoleCommands, evaluateCommand } from '../../../../../gdbmi/commands';
import type { Scope } from '../../../../../protocol/coordinates';
import { WarplensError } from '../../../../../protocol/errors';
import { consoleOutput, ignoreRefusal, isRefusal, type Transaction } from '../connection';
import type { InspectedStop } from '../inspected-stop';
import { replaceNames } from './expression-names';
import { isInMemory, splitType } from './printed-types';

/**
 * In a caller's frame on the GPU, cuda-gdb 13 takes a variable that is not exactly one register, such as a pointer, a
 * reference, a `size_t` or a `double`, from the innermost frame, where a callee may keep something else. It does unwind
 * single registers, so such a variable is put together from those.
 */

const ONE_REGISTER = /^(const |volatile )*(unsigned int|int|float|u?int32_t)$/;
/** Any function that calls another saves R20 and R21, its return address. */
const SAVED_REGISTER = /\bR(?!2[01]\b)\d+ at 0x/;
/** A chain of calls this long is taken to reuse registers. */
const MAX_CALLEES_ASKED = 16;

export const misreadsIn = ({ session }: InspectedStop, { thread, frame }: Scope) =>
  frame > 0 && thread.kind !== 'host' && !session.gdb.version.startsWith('12.');

/** By the type that cuda-gdb prints for a variable, which spares asking about most. */
export function mayBeMisread(printedType: string): boolean {
  const { type, space } = splitType(printedType);
  return !isInMemory(space) && !ONE_REGISTER.test(type);
}

/** Whether the variables for which `mayBeMisread` holds are at risk. */
export async function registersAreReused(stop: InspectedStop, scope: Scope): Promise<boolean> {
  if (!misreadsIn(stop, scope)) return false;
  if (scope.frame > MAX_CALLEES_ASKED) return true;
  const callees = (tx: Transaction) =>
    Promise.all(Array.from({ length: scope.frame }, (_, level) => consoleOutput(tx.send, `info frame level ${level}`)));
  const frames = await stop.cached(`callees ${threadKey(scope.thread)} ${scope.frame}`, () =>
    stop.read(scope, callees),
  );
  return frames.some((frame) => SAVED_REGISTER.test(frame));
}

/** The expression with these names made to be read truly. Throws `unsupported` if one cannot be. */
export async function withCallersRegisters(stop: InspectedStop, scope: Scope, expression: string, names: string[]) {
  const texts = await Promise.all(names.map((name) => trueName(stop, scope, name)));
  return replaceNames(expression, (name) => texts[names.indexOf(name)] ?? name);
}

function trueName(stop: InspectedStop, scope: Scope, name: string): Promise<string> {
  return stop.cached(`true name ${threadKey(scope.thread)} ${scope.frame} ${name}`, async () => {
    const [atRisk, { isMember, isReference, isDouble, registers }] = await Promise.all([
      registersAreReused(stop, scope),
      stop.read(scope, (tx) => storageOf(tx, name)),
    ]);
    if (atRisk && isMember) return `${await trueName(stop, scope, 'this')}->${name}`;
    if (registers === undefined || /^\$U?R\d+$/.test(registers) || !(atRisk || registers.includes('spilled')))
      return name;
    const [, low, high] = /^(\$U?R\d+)\/(\$U?R\d+)$/.exec(registers) ?? [];
    if (!high) {
      throw new WarplensError(
        'unsupported',
        `cuda-gdb cannot read ${name} truly while its function is inside this call.`,
        'Step out, or look at the value where it came from.',
      );
    }
    const bits = `((unsigned long)(unsigned)${high}<<32|(unsigned)${low})`;
    if (isReference) return `(*(typeof(&${name}))${bits})`;
    // A cast to an array keeps the bits, where one to a number would convert them.
    return isDouble ? `((double[1])${bits})[0]` : `((typeof(${name}))${bits})`;
  });
}

async function storageOf(tx: Transaction, name: string) {
  const [storage, type, address] = await Promise.all([
    consoleOutput(tx.send, `info address ${name}`),
    consoleOutput(tx.send, `ptype/rmt ${name}`),
    tx.send(evaluateCommand(`&${name}`)).catch((error) => (isRefusal(error) ? error : ignoreRefusal(error))),
  ]);
  // Only the refusal to take a variable's address names its registers. That of a reference is not refused.
  const isReference = !isRefusal(address) && / in %/.test(storage);
  const refused = isRefusal(address) ? /is in register (.*)/.exec(address.message)?.[1] : undefined;
  return {
    isMember: storage.includes('field of the local class'),
    isDouble: /^[^{*]*\bdouble$/.test(type.trim()),
    isReference,
    registers: isReference ? await registersOfReference(tx, name) : refused,
  };
}

/** cuda-gdb reads a pair through a pseudo-register, which it names after the pair that it has looked up last. */
async function registersOfReference(tx: Transaction, name: string): Promise<string> {
  const reply = await tx.send(consoleCommands([`output &${name}`, 'maint print registers'])).catch(ignoreRefusal);
  const pair = /^ (U?R\d+\/\$U?R\d+) /m.exec(reply?.output ?? '')?.[1];
  return pair ? `$${pair}` : 'unknown';
}
