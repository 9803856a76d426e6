import { threadKey } from '../../../../../common/coordinates';
import type { Scope } from '../../../../../protocol/coordinates';
import { toProblem } from '../../../../../protocol/errors';
import type { Value } from '../../../../../protocol/values';
import type { Variable } from '../../../../../protocol/variables';
import { hex } from '../../../model/address';
import type { InspectedStop, Transaction, TransactionOptions } from '../connection';
import { deviceVariableBehind } from '../memory/device-variables';
import { spaceOf } from '../memory/spaces';
import { listLocals } from './frame-listing';
import { askValue, integerIn } from './printed-values';
import { askVariable } from './variable-objects';

/**
 * With the focus on the host, cuda-gdb follows a device pointer into the host's reserved addresses and prints zeros.
 * Casting the number to a `@global` pointer reads the device, but its parser takes that only for C's own types.
 */

export const IN_DEVICE_MEMORY =
  'This is in GPU memory, which cuda-gdb cannot read here. View it as a tensor or as memory.';

const MIN_DEVICE_ADDRESS = 1n << 32n;
const PLAIN_POINTER = /^(?:const |volatile )*((?:(?:unsigned|signed|long|short|char|int|float|double|bool) )+)\*/;
const FIXED_WIDTH: Record<string, string> = { 8: 'char', 16: 'short', 32: 'int', 64: 'long' };
const DEREFERENCES = /[[*]|->/;
const POINTER_CAST = /\*\s*\)|\{\s*\w[^}]*\}\s*[\w(]/;
const CHAIN = /(?<![\w.>@$])(?:0x[\da-f]+|\$?[a-z_][\w:]*)(?:\.\w+|->\w+|\[[^[\]]*\]|\(\))*/gi;
const NAME = /(?<![\w.@$]|->)[a-z_][\w:]*/gi;
const LINK = /\.\w+|->\w+|\[[^[\]]*\]|\(\)/g;

/** The address that a pointer, or an integer such as a `CUdeviceptr`, holds, if that is in device memory. */
export async function deviceAddress(stop: InspectedStop, scope: Scope, { value }: Pick<Variable, 'value'>) {
  const address = integerIn(value) ?? 0n;
  if (scope.thread.kind !== 'host' || address < MIN_DEVICE_ADDRESS) return undefined;
  return (await spaceOf(stop, scope, address)) === 'host' ? undefined : hex(address);
}

/** The text that cuda-gdb shows behind a `char*` to device memory is the host's zeros, and so empty, or fenced off. */
export async function withoutHostString(stop: InspectedStop, scope: Scope, value: Value): Promise<Value> {
  const isBlank = 'text' in value && / (""|<error: Cannot access [^>]*>)$/.test(value.text);
  const address = isBlank && (await deviceAddress(stop, scope, { value }));
  return address ? { state: 'available', text: address } : value;
}

/** An expression for the same pointer that reads the device; undefined where there is none. */
export function globalPointer(type: string, address: string): string | undefined {
  const plain = type.replace(
    /\b(?:std::)?(u?)int(8|16|32|64)_t\b/,
    (_, u, bits) => `${u ? 'unsigned ' : ''}${FIXED_WIDTH[bits]}`,
  );
  const element = plain.split('*').length === 2 ? PLAIN_POINTER.exec(plain)?.[1] : undefined;
  return element && `((@global ${element.trim()}*)${address})`;
}

/** The expression with its device pointers made to read the device; undefined if one of them cannot be. */
export async function throughDevice(
  stop: InspectedStop,
  scope: Scope,
  expression: string,
  options: TransactionOptions,
): Promise<string | undefined> {
  if (!DEREFERENCES.test(expression) || expression.includes('@global')) return expression;
  const parts = [...expression.matchAll(CHAIN)].map(async ({ 0: chain, index }) => {
    // `a.b[i]` may follow `a` or `a.b`; a chain that is the whole expression follows nothing more at its end.
    const ends = [
      ...[...chain.matchAll(LINK)].map((link) => link.index),
      ...(chain === expression ? [] : [chain.length]),
    ];
    const found = await Promise.all(
      ends.map(async (end) => {
        const variable = await stop.read(
          scope,
          (tx) => askVariable(stop.session.gdb, tx, chain.slice(0, end)),
          options,
        );
        const followed = variable.kind === 'pointer' || POINTER_CAST.test(expression);
        return {
          index,
          end: index + end,
          variable,
          address: followed ? await deviceAddress(stop, scope, variable) : undefined,
        };
      }),
    );
    return found.find(({ address }) => address);
  });
  let rewritten = expression;
  for (const part of (await Promise.all(parts)).reverse()) {
    if (!part?.address) continue;
    // A cast would drop the address space again.
    const pointer = POINTER_CAST.test(expression) ? undefined : globalPointer(part.variable.type, part.address);
    if (!pointer) return undefined;
    rewritten = rewritten.slice(0, part.index) + pointer + rewritten.slice(part.end);
  }
  return rewritten;
}

/** Whether an expression on the host names a `__device__` or `__constant__` variable, whose stand-in there holds zeros. */
export async function namesDeviceVariable(stop: InspectedStop, scope: Scope, expression: string): Promise<boolean> {
  const locals = await listLocals(stop, scope);
  const globals = (expression.replace(/\(@global [\w ]+\*\)/g, '').match(NAME) ?? []).filter(
    (name) => !locals.some((local) => local.name === name),
  );
  const standsIn = async (tx: Transaction, name: string) => {
    const address = integerIn(await askValue(tx, `&${name}`));
    return address !== undefined && (await deviceVariableBehind(tx, address)) !== undefined;
  };
  const known = (name: string) =>
    stop.cached(`stand-in ${threadKey(scope.thread)} ${scope.frame} ${name}`, () =>
      stop
        .read(scope, (tx) => standsIn(tx, name))
        // It is one, though its place on the device is in doubt.
        .catch((error) => toProblem(error).code === 'not-found' || Promise.reject(error)),
    );
  return (await Promise.all(globals.map(known))).includes(true);
}
