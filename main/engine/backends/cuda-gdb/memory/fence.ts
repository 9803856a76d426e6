import { consoleCommands } from '../../../../../gdbmi/commands';
import type { ThreadRef } from '../../../../../protocol/coordinates';
import { memoize } from '../../../memoize';
import { hex } from '../../../model/address';
import type { Connection, InspectedStop } from '../connection';

/**
 * When a read through a pointer fails on the GPU, cuda-gdb reads the same address on the host. There the driver has only
 * reserved it, and ptrace gives zeros, so `data[i]` prints 0 for a wild index. Before anything is read in a GPU thread,
 * the host's reserved addresses are declared unreadable to cuda-gdb, so that every such read fails.
 */

/** No access, and no file behind it. */
const RESERVED = /^([\da-f]+)-([\da-f]+) ---p \S+ \S+ 0 *$/gm;
/** The driver reserves no less. Smaller ranges are the guards of stacks. */
const MIN_BYTES = 2n ** 21n;
const MAX_LISTING_BYTES = 2 ** 22;
/** Or cuda-gdb would close all other addresses, and make a breakpoint behind the fence a hardware one. */
const SETTINGS = ['set mem inaccessible-by-default off', 'set breakpoint auto-hw off'];

export interface AddressRange {
  start: bigint;
  end: bigint;
}

/** The last listing, and the latest halt at which it is known to hold. */
const listings = new WeakMap<Connection, { halt: number; ranges: AddressRange[] }>();

/** `gaps` hold true bytes on the host. `ranges` is set once the fence stands. */
const fences = memoize<InspectedStop, { ranges?: AddressRange[]; gaps: AddressRange[] }>(() => ({ gaps: [] }));

function declarations(stop: InspectedStop): string[] {
  const { ranges = [], gaps } = fences(stop);
  const without = (some: AddressRange[], gap: AddressRange) =>
    some.flatMap((range) =>
      holds(range, gap)
        ? [
            { ...range, end: gap.start },
            { ...range, start: gap.end },
          ]
        : range,
    );
  return gaps
    .reduce(without, ranges)
    .flatMap(({ start, end }) => (start < end ? `mem ${hex(start)} ${hex(end)} wo` : []));
}

const holds = (range: AddressRange, part: AddressRange) => range.start <= part.start && part.end <= range.end;

export const isReserved = async (stop: InspectedStop, part: AddressRange) =>
  (await reservedAt(stop)).some((range) => holds(range, part));

/** Lets cuda-gdb read this part of a reserved range for the rest of the stop. */
export async function openFence(stop: InspectedStop, gap: AddressRange): Promise<void> {
  stop.signal.throwIfAborted();
  fences(stop).gaps.push(gap);
  if (fences(stop).ranges) await stop.session.gdb.send(consoleCommands(['delete mem', ...declarations(stop)]));
}

/** Resolves, with the fenced ranges, once a read in this thread is safe to send. */
export async function raiseFence(stop: InspectedStop, thread: ThreadRef): Promise<AddressRange[]> {
  if (thread.kind === 'host') return [];
  return stop.cached('fence', async () => {
    const ranges = await reservedAt(stop);
    stop.signal.throwIfAborted();
    if (ranges.length === 0) return ranges;
    const send = (lines: string[]) => void stop.session.gdb.send(consoleCommands(lines)).catch(() => {});
    send(SETTINGS);
    fences(stop).ranges = ranges;
    send(declarations(stop));
    // It ends with its stop, and so before the program goes on: no breakpoint can be put into device code behind it.
    stop.signal.addEventListener('abort', () => send(['delete mem']));
    return ranges;
  });
}

async function reservedAt({ info, session }: InspectedStop): Promise<AddressRange[]> {
  const known = listings.get(session.gdb);
  // The host stands still during a step on the GPU.
  const stepped = info.reason === 'step' && info.thread.kind === 'gpu';
  const stands = known && (known.halt === info.halt || (stepped && known.halt === info.halt - 1));
  const ranges = stands ? known.ranges : await listReserved(session);
  listings.set(session.gdb, { halt: info.halt, ranges });
  return ranges;
}

async function listReserved({ host, state: { pid } }: InspectedStop['session']): Promise<AddressRange[]> {
  const listing = pid ? await host.read(`/proc/${pid}/maps`, 0, MAX_LISTING_BYTES).catch(() => undefined) : undefined;
  return [...new TextDecoder().decode(listing).matchAll(RESERVED)]
    .map(([, start, end]) => ({ start: BigInt(`0x${start}`), end: BigInt(`0x${end}`) }))
    .filter(({ start, end }) => end - start >= MIN_BYTES);
}
