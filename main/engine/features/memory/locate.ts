import { MiError } from '../../../../gdbmi/client';
import { consoleCommand } from '../../../../gdbmi/commands';
import type { AddressSpace, Scope } from '../../../../protocol/coordinates';
import type { Dtype } from '../../../../protocol/dtypes';
import { WarplensError } from '../../../../protocol/errors';
import { assertReadOnly, doubtAboutRegisters, evaluate } from '../../expressions';
import type { Send } from '../../focus';
import { listFrames } from '../../frames';
import type { Stop, TransactionOptions } from '../../stop';
import { allocationAt } from './allocations';
import { dtypeNamed, parseType } from './c-types';
import { readMemory } from './read';
import { type Place, spaceOf, withoutTag } from './spaces';

/** What an expression says about the memory that it names. */
export interface Located extends Place {
  scope: Scope;
  type: string;
  dtype?: Dtype;
  /** Sizes of the array, or of the rows that a pointer points to, and the bytes of what they count. */
  sizes: number[];
  elementBytes: number;
  /** How much there is from `address` on, and what says so. */
  extent?: { bytes: number; of: 'variable' | 'allocation' | 'shared memory' };
  warnings: string[];
}

const MAX_SHARED_BYTES = 256 * 1024;
const ADDRESS_TYPES = /^(unsigned )?long|^(unsigned )?int$/;

/** The value of an integer expression. `what` names it in an error. */
export async function evaluateInteger(send: Send, expression: string, what: string): Promise<bigint> {
  if (/^\s*(-?[1-9]\d*|0|0x[\da-f]+)\s*$/i.test(expression)) return BigInt(expression);
  assertReadOnly(expression);
  const value = await evaluate(send, `(${expression})+0`);
  if (value.state === 'available' && /^-?\d+$/.test(value.text)) return BigInt(value.text);
  const why = value.state === 'available' ? `It is ${value.text}, which is no whole number.` : value.reason;
  throw new WarplensError('bad-input', `${what} cannot be used. ${why}`);
}

/** Looks in the scope's frame, and then in its callers. */
export async function locate(
  stop: Stop,
  scope: Scope,
  expression: string,
  space: AddressSpace | undefined,
  options: TransactionOptions,
): Promise<Located> {
  assertReadOnly(expression);
  const attempt = (frame: number) =>
    stop.read({ ...scope, frame }, (tx) => inspect(tx.send, expression), options).catch(unlessUnknownName);
  let frame = scope.frame;
  let found = await attempt(frame);
  if (found instanceof MiError) {
    for (const caller of await listFrames(stop, scope.thread, frame + 1, undefined, options)) {
      frame = caller.level;
      found = await attempt(frame);
      if (!(found instanceof MiError)) break;
    }
  }
  if (found instanceof MiError)
    throw new WarplensError('not-found', found.message, 'Check the name, or select a thread and frame that have it.');

  const foundIn = { ...scope, frame };
  const { typedSpace, tagged, ...data } = found;
  const address = withoutTag(tagged);
  const place = { address, space: space ?? typedSpace ?? (await spaceOf(stop, foundIn, tagged)) };
  const { thread } = stop.session.state.selection ?? stop.info;
  const doubt = data.type.includes('@register') ? await doubtAboutRegisters(stop, thread) : undefined;
  return {
    ...data,
    ...place,
    scope: foundIn,
    extent: data.extent ?? (await extentAt(stop, foundIn, place, options)),
    warnings: doubt ? [`The pointer is unreliable. ${doubt}`] : [],
  };
}

function unlessUnknownName(error: unknown): MiError {
  if (error instanceof MiError && error.message.startsWith('No symbol')) return error;
  throw error;
}

type Inspected = Pick<Located, 'type' | 'dtype' | 'sizes' | 'elementBytes' | 'extent'> & {
  typedSpace?: AddressSpace;
  tagged: bigint;
};

async function inspect(send: Send, expression: string): Promise<Inspected> {
  const it = `(${expression})`;
  const ask = async (command: string) => (await send(consoleCommand(`${command} ${it}`))).output;
  const [declared, expanded] = await Promise.all([ask('whatis'), ask('ptype/rmt')]);
  const type = declared.replace(/^type = /, '').trim();
  const { kind, element, sizes, space = parseType(type).space } = parseType(expanded);
  if (kind === 'object' && element === 'std::array') return { ...(await inspect(send, `${it}._M_elems`)), type };
  if (kind === 'object' && element === 'std::vector') {
    const [start, finish] = [`${it}._M_impl._M_start`, `${it}._M_impl._M_finish`];
    const bytes = await evaluateInteger(send, `(char*)${finish}-(char*)${start}`, `The length of ${expression}`);
    if (bytes <= 0n) throw new WarplensError('bad-input', `${expression} is empty, or not yet constructed.`);
    return { ...(await inspect(send, start)), type, extent: { bytes: Number(bytes), of: 'variable' } };
  }

  const isNumber = kind === 'object' && ADDRESS_TYPES.test(element);
  const holdsAddress = kind === 'pointer' || isNumber;
  const innermost = `${'*'.repeat(sizes.length + Number(kind === 'pointer'))}${it}`;
  const [tagged, size] = await Promise.all([
    evaluateInteger(send, `(unsigned long long)${holdsAddress ? '' : '&'}${it}`, `The address of ${expression}`),
    evaluate(send, `sizeof(${innermost})`),
  ]);
  if (tagged === 0n && kind === 'pointer' && !space)
    throw new WarplensError('bad-input', `${expression} is a null pointer.`, 'It may not have been assigned yet.');
  if (isNumber) return { type, tagged, sizes, elementBytes: 1 };
  const elementBytes = (size.state === 'available' && Number(size.text)) || 1;
  const bytes = sizes.reduce((product, length) => product * length, elementBytes);
  return {
    ...{ type, tagged, sizes, elementBytes, typedSpace: space },
    dtype: /\b(cu(Float|fft)?Complex)\b/.test(type) && element === 'float2' ? 'c64' : dtypeNamed(element),
    extent: holdsAddress || bytes === 0 ? undefined : { bytes, of: 'variable' },
  };
}

async function extentAt(
  stop: Stop,
  scope: Scope,
  place: Place,
  options: TransactionOptions,
): Promise<Located['extent']> {
  if (place.space === 'shared') {
    const { holes } = await readMemory(stop, scope, place, MAX_SHARED_BYTES, options);
    return holes[0]?.from ? { bytes: holes[0].from, of: 'shared memory' } : undefined;
  }
  const bounds = await allocationAt(stop, place.address);
  return bounds && { bytes: bounds.bytes - Number(place.address - bounds.address), of: 'allocation' };
}
