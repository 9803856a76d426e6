import type { Scope } from '../../../../protocol/coordinates';
import { toProblem } from '../../../../protocol/errors';
import type { Variable } from '../../../../protocol/variables';
import type { Send } from '../../backends/cuda-gdb/connection';
import { evaluate } from '../../backends/cuda-gdb/expressions';
import type { Stop } from '../../control/stop';
import { deviceVariableBehind } from '../memory/device-variables';
import { isDeviceMemory } from '../memory/read';

/**
 * With the focus on the host, cuda-gdb follows a device pointer into the host's reserved addresses and prints zeros.
 * Casting the number to a `@global` pointer reads the device, but its parser takes that only for C's own types.
 */

export const IN_DEVICE_MEMORY =
  'This is in GPU memory, which cuda-gdb cannot read here. View it as a tensor or as memory.';

const PLAIN_POINTER = /^(?:const |volatile )*((?:(?:unsigned|signed|long|short|char|int|float|double|bool) )+)\*/;
const FIXED_WIDTH: Record<string, string> = { 8: 'char', 16: 'short', 32: 'int', 64: 'long' };
const DEREFERENCES = /[[*]|->/;
const POINTER_CAST = /\*\s*\)|\{\s*\w[^}]*\}\s*[\w(]/;
const CHAIN = /(?<![\w.>@$])(?:0x[\da-f]+|\$?[a-z_][\w:]*)(?:\.\w+|->\w+|\[[^[\]]*\]|\(\))*/gi;
const NAME = /(?<![\w.@$]|->)[a-z_][\w:]*/gi;
const LINK = /\.\w+|->\w+|\[[^[\]]*\]|\(\)/g;

/** The address that a pointer, or an integer such as a `CUdeviceptr`, holds, if that is in device memory. */
export async function deviceAddress(stop: Stop, scope: Scope, { value }: Variable): Promise<string | undefined> {
  const number = value?.state === 'available' ? /^(0x[\da-f]{9,16}|\d{11,19})\b/.exec(value.text)?.[1] : undefined;
  if (scope.thread.kind !== 'host' || !number) return undefined;
  return (await isDeviceMemory(stop, scope, BigInt(number))) ? `0x${BigInt(number).toString(16)}` : undefined;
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
  stop: Stop,
  scope: Scope,
  expression: string,
  describe: (part: string) => Promise<Variable>,
): Promise<string | undefined> {
  if (scope.thread.kind !== 'host' || !DEREFERENCES.test(expression) || expression.includes('@global'))
    return expression;
  const parts = [...expression.matchAll(CHAIN)].map(async ({ 0: chain, index }) => {
    // `a.b[i]` may follow `a` or `a.b`; a chain that is the whole expression follows nothing more at its end.
    const ends = [
      ...[...chain.matchAll(LINK)].map((link) => link.index),
      ...(chain === expression ? [] : [chain.length]),
    ];
    const found = await Promise.all(
      ends.map(async (end) => {
        const variable = await describe(chain.slice(0, end));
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
export async function namesDeviceVariable(
  stop: Stop,
  scope: Scope,
  expression: string,
  locals: Variable[],
): Promise<boolean> {
  const globals = (expression.match(NAME) ?? []).filter((name) => !locals.some((local) => local.name === name));
  const standsIn = async (send: Send, name: string) => {
    const value = await evaluate(send, `&${name}`);
    const address = value.state === 'available' ? /0x[\da-f]+/.exec(value.text)?.[0] : undefined;
    return address !== undefined && (await deviceVariableBehind(send, BigInt(address))) !== undefined;
  };
  try {
    return (await stop.read(scope, ({ send }) => Promise.all(globals.map((name) => standsIn(send, name))))).includes(
      true,
    );
  } catch (error) {
    // It is one, though its place on the device is in doubt.
    if (toProblem(error).code === 'not-found') return true;
    throw error;
  }
}
