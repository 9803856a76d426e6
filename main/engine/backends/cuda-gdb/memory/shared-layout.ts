import { tuples } from '../../../../../gdbmi/records';
import { decodeFrame } from '../../../../../gdbmi/replies';
import type { Scope } from '../../../../../protocol/coordinates';
import type { Host } from '../../../hosts/host';
import { elfSectionsOf } from '../../dump/cubin/elf';
import {
  consoleOutput,
  type InspectedStop,
  ignoreRefusal,
  type ScopedTransaction,
  type Transaction,
  type TransactionOptions,
} from '../connection';
import { kernelsAt } from '../kernels';
import { askValue, integerIn } from '../values/printed-values';
import { canRead } from './spaces';

/** More than any GPU gives a block. */
export const MAX_SHARED_BYTES = 2 ** 19;
/** A block's shared memory is rounded up, by less than this. */
const ROUNDING = 256;

/** Offsets into a block's shared memory. */
export interface SharedLayout {
  /** Where accesses begin to fault. It counts the driver's reserve, and padding. */
  limit: number;
  /** What the kernel declared and then what its launch asked for, if that can be found out. */
  own?: { start: number; end: number; dynamicBytes: number };
}

/**
 * The words of constant bank 0 that nvcc reads for %dynamic_smem_size, %total_smem_size and %aggr_smem_size, by the
 * first architecture that has them there. The reserve stands after the kernel's bytes in sm_8x, and before them later.
 */
const BANKS: { from: number; dynamic: number; reserve?: number; end?: number }[] = [
  { from: 100, dynamic: 0x2ac, reserve: 0x16c, end: 0x2bc },
  { from: 90, dynamic: 0x2c, reserve: 0x114, end: 0x13c },
  { from: 80, dynamic: 0x2c, reserve: 0x114 },
  { from: 0, dynamic: 0x2c },
];

async function numberOf(tx: Transaction, expression: string): Promise<number | undefined> {
  const number = integerIn(await askValue(tx, expression));
  return number === undefined ? undefined : Number(number);
}

/** Of the scope's block. Undefined on the host, and where none can be read. */
export async function sharedLayout(
  stop: InspectedStop,
  scope: Scope,
  options: TransactionOptions,
): Promise<SharedLayout | undefined> {
  if (scope.thread.kind === 'host') return undefined;
  const { devices } = await kernelsAt(stop);
  const read = async (tx: ScopedTransaction) => {
    const { thread } = tx;
    const device = devices.find((one) => thread.kind === 'gpu' && one.device === thread.device);
    const architecture = Number(/\d+/.exec(device?.architecture ?? '')?.[0]);
    const bank = BANKS.find(({ from }) => from <= architecture);
    const inBank = (offset: number, space: string) =>
      numberOf(tx, `*(@${space} unsigned int*)$_cuda_const_bank(0,${offset})`);
    // 12.4 reads a dump's banks only as global memory.
    const word = async (offset: number | undefined) =>
      offset && ((await inBank(offset, 'constant')) ?? inBank(offset, 'global'));
    const [size, dynamicBytes, reserve = 0, recordedEnd] = await Promise.all([
      numberOf(tx, '$cuda_shared_memory_size'),
      ...[bank?.dynamic, bank?.reserve, bank?.end].map(word),
    ]);
    const limit = size || (await firstUnreadable(tx));
    if (!limit) return undefined;
    if (dynamicBytes === undefined) return { limit };
    const start = bank?.end ? reserve : 0;
    const end = recordedEnd || ((await declaredBytes(tx, stop.session.host)) ?? Number.NaN) + dynamicBytes;
    // The bank is not documented, so it is believed only where it agrees with the block's size.
    const padding = limit - end - (reserve - start);
    const agrees = start + dynamicBytes <= end && padding >= 0 && padding < ROUNDING;
    return { limit, own: agrees ? { start, end, dynamicBytes } : undefined };
  };
  return stop.read(scope, read, options);
}

/** The size of the kernel's `.nv.shared` section in its cubin. From sm_90 on it includes the reserve. */
export async function declaredBytes(tx: Transaction, host: Host): Promise<number | undefined> {
  const stack = await tx.send('-stack-list-frames').catch(ignoreRefusal);
  const kernel = tuples(stack?.fields, 'stack').map(decodeFrame).at(-1);
  const symbol = kernel && (await consoleOutput(tx.send, `info symbol ${kernel.address}`));
  const [, name, cubin] = / in section \.text\.(\S+) of (.+)/.exec(symbol ?? '') ?? [];
  const sections = cubin ? await elfSectionsOf(host, cubin).catch(() => undefined) : undefined;
  return sections && (sections.get(`.nv.shared.${name}`)?.size ?? 0);
}

/** Before 13.0 cuda-gdb does not give the size, but refuses to read past it. */
async function firstUnreadable(tx: Transaction): Promise<number> {
  let size = 0;
  for (let step = MAX_SHARED_BYTES / 8; step >= 1; step /= 16) {
    const lasts = Array.from({ length: 16 }, (_, at) => BigInt(size + (at + 1) * step - 1));
    const readable = await Promise.all(lasts.map((address) => canRead(tx, { space: 'shared', address })));
    size += step * readable.indexOf(false);
  }
  return Math.max(size, 0);
}
