import { z } from 'zod';
import { elementText } from '../../../common/dtypes';
import type { Dtype } from '../../../protocol/dtypes';
import type { Register } from '../../../protocol/registers';

export const format = z.enum(['hex', 'signed', 'unsigned', 'float', 'half', 'bfloat']);
export type Format = z.infer<typeof format>;

export const FORMAT_NAMES: Record<Format, string> = {
  hex: 'Hex',
  signed: 'Integer',
  unsigned: 'Unsigned',
  float: 'Float',
  half: 'Half pairs',
  bfloat: 'Bfloat16 pairs',
};

/** For a GPU's 32-bit registers, and a host's 64-bit ones. */
const TYPES: Record<Exclude<Format, 'hex'>, [Dtype, Dtype]> = {
  signed: ['i32', 'i64'],
  unsigned: ['u32', 'u64'],
  float: ['f32', 'f64'],
  half: ['f16', 'f16'],
  bfloat: ['bf16', 'bf16'],
};

export const takesFormat = ({ group }: Register) => group === 'general' || group === 'uniform';

/** Halves are given low one first, as `__half2` holds them. */
export function formatBits(register: Register, bits: string, wanted: Format, onHost: boolean): string {
  if (register.group.endsWith('predicate')) return BigInt(bits) ? 'true' : 'false';
  if (!takesFormat(register)) return bits;
  if (wanted === 'hex') return onHost ? bits : `0x${bits.slice(2).padStart(8, '0')}`;
  const bytes = new Uint8Array(BigUint64Array.of(BigInt(bits)).buffer);
  const count = wanted === 'half' || wanted === 'bfloat' ? (onHost ? 4 : 2) : 1;
  return Array.from({ length: count }, (_, at) => elementText(TYPES[wanted][onHost ? 1 : 0], bytes, at)).join(', ');
}
