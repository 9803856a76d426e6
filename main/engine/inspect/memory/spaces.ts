import { evaluateCommand } from '../../../../gdbmi/commands';
import type { AddressSpace, Scope } from '../../../../protocol/coordinates';
import { ignoreRefusal, type Send } from '../../backends/cuda-gdb/connection';
import type { Stop } from '../../control/stop';
import { hostMappings } from './host-mappings';

export interface Place {
  space: AddressSpace;
  address: bigint;
}

/** A generic address reaches shared or local memory through a window that is aligned to this size. */
export const WINDOW_BYTES = 1n << 24n;
/** From 13.1, cuda-gdb sets this bit in the addresses of local variables. */
const LOCAL_TAG = 1n << 62n;

/** How a full address, as opposed to an offset, is read. With the focus on the host `@constant` is not even known. */
const FULL_ADDRESS_SPACES: Partial<Record<AddressSpace, string>> = {
  shared: 'generic',
  local: 'generic',
  constant: 'global',
};

export const hex = (address: bigint) => `0x${address.toString(16)}`;

export const withoutTag = (address: bigint) => (address >> 24n === LOCAL_TAG >> 24n ? address - LOCAL_TAG : address);

/** An lvalue of a plain C type at that place. Only a cast number is safe: a cast variable keeps its own location. */
export function lvalueAt({ space, address }: Place, type = 'unsigned char'): string {
  const qualifier = (address >= WINDOW_BYTES && FULL_ADDRESS_SPACES[space]) || space;
  return `*(${space === 'host' ? '' : `@${qualifier} `}${type}*)${hex(address)}`;
}

export const canRead = async (send: Send, place: Place) =>
  (await send(evaluateCommand(lvalueAt(place))).catch(ignoreRefusal)) !== undefined;

/**
 * The space that a `@generic` pointer, a host-side pointer or a bare number points into. Call it outside any
 * transaction. It costs one round trip, and on the host one listing of the mappings at each stop.
 */
export async function spaceOf(stop: Stop, scope: Scope, address: bigint): Promise<AddressSpace> {
  const onGpu = scope.thread.kind !== 'host';
  if (onGpu && withoutTag(address) !== address) return 'local';
  const offset = address % WINDOW_BYTES;
  const probes: Place[] = [
    { space: 'global', address: 0n },
    { space: 'global', address },
  ];
  if (onGpu && address >= WINDOW_BYTES)
    probes.push(
      { space: 'shared', address },
      { space: 'shared', address: offset },
      { space: 'local', address: offset },
    );
  const [withoutCuda, global, generic, shared, local] = await stop.read(scope, (tx) =>
    Promise.all(probes.map((place) => canRead(tx.send, place))),
  );
  // Until CUDA has started, every `@global` read succeeds with zeros, even that of address 0.
  if (withoutCuda) return 'host';
  if (onGpu && global) return 'global';
  if (generic && (shared || local)) return shared ? 'shared' : 'local';
  const mapping = (await hostMappings(stop, scope)).find(({ start, end }) => start <= address && address < end);
  if (mapping && !mapping.reserved && !(global && mapping.file.startsWith('/dev/nvidia'))) return 'host';
  // A freed device pointer may still be in the driver's reservation, and must be unreadable rather than zeros.
  return onGpu || global || mapping ? 'global' : 'host';
}

/** A cast such as `(half*)tile` leaves a bare offset. Gives its place if just one space has such an offset. */
export async function onlyPlaceAt(send: Send, address: bigint): Promise<Place | undefined> {
  const places = (['shared', 'local', 'parameter'] as const).map((space) => ({ space, address }));
  const readable = await Promise.all(places.map((place) => canRead(send, place)));
  const [only, ...others] = places.filter((_, at) => readable[at]);
  return others.length === 0 ? only : undefined;
}
