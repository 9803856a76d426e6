import { numberText } from '../../../common/dtypes';
import type { Allocation, Argument, Pointer } from '../../../protocol/trace';
import { hex } from '../model/address';
import type { LoggedAllocation } from './allocations';
import { viewOf } from './format';
import { kernelOf, placeOf } from './sites';
import { tensorAt } from './tensors';
import type { LaunchRecord, Trace } from './trace';

/** Memory that is live at a crash or a kill is no leak, and neither is any if frees may have been dropped. */
export const showsLeaks = (trace: Trace) =>
  trace.notes.exit?.exitCode !== undefined && trace.droppedEssentials === 0 && trace.damagedAt === undefined;

export function describeAllocation(trace: Trace, logged: LoggedAllocation): Allocation {
  const { start, context: _, ...known } = logged;
  const gone = logged.freedBy === undefined ? undefined : trace.functionOf(logged.freedBy).role;
  const state = gone === undefined ? (showsLeaks(trace) ? 'leaked' : 'live') : gone === 'free' ? 'freed' : 'released';
  return { ...known, address: hex(start), state, ...placeOf(trace, trace.site.at(logged.call)) };
}

function pointerTo(trace: Trace, call: number, address: bigint, at: number, origin = call): Pointer[] {
  const holder = address > 0xffffn && trace.droppedEssentials === 0 && trace.allocations.holding(address, call);
  if (!holder) return [];
  const offset = Number(address - holder.start);
  const found = tensorAt(trace, address, origin);
  const tensor = found && { tensor: { ...found, offset: Number(address) - Number(found.address) } };
  return [{ at, address: hex(address), offset, allocation: describeAllocation(trace, holder), ...tensor }];
}

function decodeValue(type: string, bytes: Uint8Array): string | undefined {
  const view = viewOf(bytes);
  const whole = bytes.length <= 8 ? bytes.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n) : undefined;
  if (whole === undefined) return undefined;
  if (/\*( const| volatile| restrict)*$/.test(type)) return bytes.length === 8 ? hex(whole) : undefined;
  if (type === 'float' && bytes.length === 4) return numberText('f32', view.getFloat32(0, true));
  if (type === 'double' && bytes.length === 8) return numberText('f64', view.getFloat64(0, true));
  if (type === 'bool') return whole > 1n ? undefined : String(whole === 1n);
  const integer = /^(unsigned )?(signed )?(char|short|int|long|long long)$/.exec(type);
  return integer ? String(integer[1] ? whole : BigInt.asIntN(8 * bytes.length, whole)) : undefined;
}

const spaced = (bytes: Uint8Array) =>
  Buffer.from(bytes)
    .toString('hex')
    .replace(/..(?!$)/g, '$& ');

/** The tensors of a graph's node are those at `origin`, the call that captured it. */
export function kernelArguments(trace: Trace, call: number, launch: LaunchRecord, origin = call): Argument[] {
  const sizes = trace.kernels.get(launch.kernel)?.parameterSizes ?? [];
  const declared = kernelOf(trace, launch.kernel).types;
  const types = declared?.length === sizes.length ? declared : [];
  if (sizes.reduce((sum, size) => sum + size, 0) > launch.parameters.length) return [];
  let offset = 0;
  return sizes.map((size, position) => {
    const bytes = launch.parameters.subarray(offset, offset + size);
    offset += size;
    const type = types[position];
    const decoded = type === undefined ? undefined : decodeValue(type, bytes);
    const pointers: Pointer[] = [];
    if (decoded === undefined || decoded.startsWith('0x')) {
      for (let at = 0; at + 8 <= size; at += 8)
        pointers.push(...pointerTo(trace, call, viewOf(bytes).getBigUint64(at, true), at, origin));
    }
    const value = decoded ?? (size === 8 && type === undefined ? pointers[0]?.address : undefined);
    return { type, hex: spaced(bytes), value, ...(pointers.length > 0 && { pointers }) };
  });
}

const FORMATS: Record<string, (word: bigint, trace: Trace) => string> = {
  u: (word) => String(BigInt.asUintN(32, word)),
  i: (word) => String(BigInt.asIntN(32, word)),
  z: String,
  f: (word) => numberText('f32', new Float32Array(Uint32Array.of(Number(BigInt.asUintN(32, word))).buffer)[0] ?? 0),
  t: (word, trace) => (word === 0n ? '0x0' : JSON.stringify(trace.text(Number(word)))),
};

export function callArguments(trace: Trace, call: number): Argument[] {
  return trace.functionOf(call).parameters.flatMap(({ name, type }, position) => {
    const word = trace.word(call, position);
    if (word === undefined) return [];
    const pointers = type.toLowerCase() === 'p' ? pointerTo(trace, call, word, 0) : [];
    const value = FORMATS[type.toLowerCase()]?.(word, trace) ?? hex(word);
    return [{ name, value, ...(pointers.length > 0 && { pointers }) }];
  });
}
