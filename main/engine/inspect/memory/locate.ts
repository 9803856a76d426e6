import { MiError } from '../../../../gdbmi/client';
import { consoleCommand } from '../../../../gdbmi/commands';
import type { AddressSpace, Scope } from '../../../../protocol/coordinates';
import type { Dtype } from '../../../../protocol/dtypes';
import { WarplensError } from '../../../../protocol/errors';
import { rereader } from '../../backends/cuda-gdb/caller-variables';
import type { Send, TransactionOptions } from '../../backends/cuda-gdb/connection';
import { assertReadOnly, doubtAboutRegisters, evaluate } from '../../backends/cuda-gdb/expressions';
import { listFrames } from '../../backends/cuda-gdb/frames';
import type { Stop } from '../../control/stop';
import { allocationAt } from './allocations';
import { dtypeNamed, parseType } from './c-types';
import { deviceVariableBehind } from './device-variables';
import { type SharedLayout, sharedLayout } from './shared-layout';
import { hex, onlyPlaceAt, type Place, spaceOf, WINDOW_BYTES, withoutTag } from './spaces';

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
  const { found, thread, frame } = await inspectNearest(stop, scope, expression, options);
  const foundIn = { ...scope, frame };
  const { typedSpace, tagged, ...data } = found;
  const known = space ?? typedSpace;
  const warnings: string[] = [];
  let place: Place | undefined = known && { address: withoutTag(tagged), space: known };
  if (!place && tagged === 0n) {
    const remedy = 'It may not be assigned yet. If you mean offset 0 of shared memory, choose that space.';
    throw new WarplensError('bad-input', `${expression} is a null pointer.`, remedy);
  }
  if (!place && thread.kind === 'gpu' && tagged < WINDOW_BYTES && !data.type.includes('@generic')) {
    place = await stop.read(foundIn, (tx) => onlyPlaceAt(tx.send, tagged), options);
    if (place)
      warnings.push(`The type names no space. Only ${place.space} memory has offset ${hex(tagged)}, so that is shown.`);
  }
  place ??= { address: withoutTag(tagged), space: await spaceOf(stop, foundIn, tagged) };
  if (place.space === 'host' && !known)
    place = (await stop.read(foundIn, (tx) => deviceVariableBehind(tx.send, tagged), options)) ?? place;

  const doubt = data.type.includes('@register') ? await doubtAboutRegisters(stop, thread) : undefined;
  if (doubt) warnings.push(`The pointer is unreliable. ${doubt}`);
  const extent =
    data.extent ??
    (place.space === 'shared'
      ? sharedExtent(await sharedLayout(stop, foundIn, options), place, warnings)
      : await allocationExtent(stop, place.address));
  return { ...data, ...place, scope: foundIn, extent, warnings };
}

async function inspectNearest(stop: Stop, scope: Scope, expression: string, options: TransactionOptions) {
  const attempt = (frame: number) =>
    stop
      .read(
        { ...scope, frame },
        async ({ send, thread }) => ({
          found: await inspect(send, await rereader(stop.session, { thread, frame }, send)(expression)),
          thread,
          frame,
        }),
        options,
      )
      .catch(unlessUnknownName);
  const own = await attempt(scope.frame);
  if (!(own instanceof MiError)) return own;
  for (const { level } of await listFrames(stop, scope.thread, scope.frame + 1, undefined, options)) {
    const callers = await attempt(level);
    if (!(callers instanceof MiError)) return callers;
  }
  const remedy = 'Check the name, and that the code was built with -g -G, or select a thread that has it.';
  throw new WarplensError('not-found', own.message, remedy);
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
  const ask = async (command: string, member = '') => (await send(consoleCommand(`${command} ${it}${member}`))).output;
  const [declared, expanded] = await Promise.all([ask('whatis'), ask('ptype/rmt')]);
  const type = declared.replace(/^type = /, '').trim();
  const { kind, element, sizes, space = parseType(type).space } = parseType(expanded);
  if (kind === 'object' && element === 'std::array') return { ...(await inspect(send, `${it}._M_elems`)), type };
  if (kind === 'object' && element === 'std::vector') {
    if ((await ask('whatis', '._M_impl._M_start')).includes('_Bit_iterator')) {
      const remedy = `Open it in Variables, or see the words that hold the bits with ${expression}._M_impl._M_start._M_p.`;
      throw new WarplensError(
        'unsupported',
        `${expression} is a vector<bool>, whose elements are single bits.`,
        remedy,
      );
    }
    const [start, finish] = [`${it}._M_impl._M_start`, `${it}._M_impl._M_finish`];
    const bytes = await evaluateInteger(send, `(char*)${finish}-(char*)${start}`, `The length of ${expression}`);
    if (bytes <= 0n) throw new WarplensError('bad-input', `${expression} is empty, or not yet constructed.`);
    return { ...(await inspect(send, start)), type, extent: { bytes: Number(bytes), of: 'variable' } };
  }

  const isNumber = kind === 'object' && ADDRESS_TYPES.test(element);
  const holdsAddress = kind === 'pointer' || isNumber;
  const innermost = `${it}${'[0]'.repeat(sizes.length + Number(kind === 'pointer'))}`;
  const [tagged, size] = await Promise.all([
    evaluateInteger(send, `(unsigned long long)${holdsAddress ? '' : '&'}${it}`, `The address of ${expression}`),
    evaluate(send, `sizeof(${innermost})`),
  ]);
  if (isNumber) return { type, tagged, sizes, elementBytes: 1 };
  const elementBytes = (size.state === 'available' && Number(size.text)) || 1;
  const bytes = sizes.reduce((product, length) => product * length, elementBytes);
  return {
    ...{ type, tagged, sizes, elementBytes, typedSpace: space },
    dtype: /\b(cu(Float|fft)?Complex)\b/.test(type) && element === 'float2' ? 'c64' : dtypeNamed(element),
    extent: holdsAddress || bytes === 0 ? undefined : { bytes, of: 'variable' },
  };
}

async function allocationExtent(stop: Stop, address: bigint): Promise<Located['extent']> {
  const bounds = await allocationAt(stop, address);
  return bounds && { bytes: bounds.bytes - Number(address - bounds.address), of: 'allocation' };
}

/** The rest of the block's shared memory. */
function sharedExtent(layout: SharedLayout | undefined, { address }: Place, warnings: string[]): Located['extent'] {
  if (!layout) return undefined;
  if (!layout.own) warnings.push("The launch's shared size is not known, so the end may be padding. Give a shape.");
  const bytes = Math.max(0, (layout.own?.end ?? layout.limit) - Number(address % WINDOW_BYTES));
  return { bytes, of: 'shared memory' };
}
