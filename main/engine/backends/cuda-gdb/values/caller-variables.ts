import { threadKey } from '../../../../../common/coordinates';
import { consoleCommands, evaluateCommand } from '../../../../../gdbmi/commands';
import type { Scope } from '../../../../../protocol/coordinates';
import { WarplensError } from '../../../../../protocol/errors';
import { consoleOutput, type InspectedStop, ignoreRefusal, isRefusal, type Transaction } from '../connection';
import { replaceNames } from './expression-names';
import { listLocals } from './frame-listing';
import { isInMemory, splitType } from './printed-types';
import { ownRegister, skippedCalls, stackPointers, stackShift, wordOnStack } from './skipped-calls';
import { restsOnRegisters } from './stale-registers';

/**
 * In a caller's frame on the GPU, cuda-gdb 13 takes a variable that is not exactly one register, such as a pointer, a
 * reference, a `double` or one that is spilled, from the innermost frame, where a callee may keep something else. It does
 * unwind single registers, so such a variable is put together from those.
 */

const isInRegisters = (printedType: string) => !isInMemory(splitType(printedType).space);

/** Tells from a local variable's printed type whether cuda-gdb may misread it. Undefined if it misreads none here. */
export async function misreadTypes(stop: InspectedStop, scope: Scope) {
  if ((await skippedCalls(stop, scope)).length > 0) return restsOnRegisters;
  if (scope.thread.kind === 'host' || scope.frame === 0 || stop.session.gdb.version.startsWith('12.')) return undefined;
  // A callee that has no stack frame has saved no register.
  return new Set(await stackPointers(stop, scope)).size === 1 ? undefined : isInRegisters;
}

/** The expression with these names made to be read truly. Throws `unsupported` if one cannot be. */
export async function withCallersRegisters(stop: InspectedStop, scope: Scope, expression: string, names: string[]) {
  const texts = await Promise.all(names.map((name) => trueName(stop, scope, name)));
  return replaceNames(expression, (name) => texts[names.indexOf(name)] ?? name);
}

export const cannotRead = (name: string) =>
  new WarplensError(
    'unsupported',
    `cuda-gdb cannot read ${name} truly while its function is inside this call.`,
    'Step out, or look at the value where it came from.',
  );

function trueName(stop: InspectedStop, scope: Scope, name: string): Promise<string> {
  return stop.cached(`true name ${threadKey(scope.thread)} ${scope.frame} ${name}`, async () => {
    const [skipped, locals] = await Promise.all([skippedCalls(stop, scope), listLocals(stop, scope)]);
    const printed = locals.find((local) => local.name === name)?.type;
    if (printed === undefined) {
      const isMember = await stop.read(scope, (tx) => consoleOutput(tx.send, `whatis this->${name}`));
      return isMember ? `${await trueName(stop, scope, 'this')}->${name}` : name;
    }
    const isReference = /&( @\w+)?$/.test(printed);
    // The pseudo-register would name another variable's pair.
    if (isReference && splitType(printed).space === 'local') throw cannotRead(name);
    const { type, places } = await stop.read(scope, (tx) => storageOf(tx, name, isReference));
    const shift = stackShift(skipped);
    if (!places) {
      if (shift === 0 || splitType(printed).space !== 'local') return name;
      return `(*(typeof(&${name}))((unsigned long)&${name}+${shift}))`;
    }
    const words = await Promise.all(
      places.map((place) => {
        const spilled = /^\$\(spilled @ \[R1\]\+(0x\w+)\)$/.exec(place)?.[1];
        if (spilled) return wordOnStack(shift + Number(spilled));
        return /^\$U?R\d+$/.test(place) ? ownRegister(stop, scope, skipped, place) : undefined;
      }),
    );
    if (words.length > 2 || words.includes(undefined)) throw cannotRead(name);
    const [low, high] = words;
    if (!high && low === places[0]) return name;
    const bits = high ? `((unsigned long)(unsigned)${high}<<32|(unsigned)${low})` : low;
    if (isReference) return `(*(typeof(&${name}))${bits})`;
    // A cast to an array keeps the bits, where one to a number would convert them.
    const real = /^[^{*]*\b(float|double)$/.exec(type)?.[1];
    return real ? `((${real}[1])${bits})[0]` : `((typeof(${name}))${bits})`;
  });
}

/** `info address` would be the plain way to ask, but crashes cuda-gdb 12.9 on a variable that has no value. */
async function storageOf(tx: Transaction, name: string, isReference: boolean) {
  const [type, address] = await Promise.all([
    consoleOutput(tx.send, `ptype/rmt ${name}`),
    tx.send(evaluateCommand(`&${name}`)).catch((error) => (isRefusal(error) ? error : ignoreRefusal(error))),
  ]);
  // Only the refusal to take a variable's address names its registers. That of a reference is not refused.
  const refused = isRefusal(address) ? /is in register (.*)/.exec(address.message)?.[1] : undefined;
  const registers = isReference && !isRefusal(address) ? await registersOfReference(tx, name) : refused;
  return { type: type.trim(), places: registers?.split('/') };
}

/** cuda-gdb reads a pair through a pseudo-register, which it names after the pair that it has looked up last. */
async function registersOfReference(tx: Transaction, name: string): Promise<string> {
  const reply = await tx.send(consoleCommands([`output &${name}`, 'maint print registers'])).catch(ignoreRefusal);
  const pair = /^ ?(U?R\d+\/\$U?R\d+) /m.exec(reply?.output ?? '')?.[1];
  return pair ? `$${pair}` : 'unknown';
}
