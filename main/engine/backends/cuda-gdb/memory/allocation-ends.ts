import { consoleCommand } from '../../../../../gdbmi/commands';
import type { Value } from '../../../../../protocol/values';
import type { AllocationEnd, InspectedStop } from '../connection';
import { ignoreRefusal } from '../connection';
import { refusedByDriverAt } from '../values/printed-values';
import { isReserved, openFence } from './fence';

/**
 * The driver refuses cuda-gdb the last, partial page of a large allocation. When such a read has failed, the page is
 * fetched another way. For expressions it is then put at the same address on the host, which the program cannot reach and
 * where cuda-gdb looks next, until the stop ends.
 */

export const allocationEnds = (stop: InspectedStop) =>
  stop.cached('allocation ends', async () => (await stop.session.allocationEnds?.()) ?? []);

/** Those that have a byte in this range. */
export async function endsIn(stop: InspectedStop, from: bigint, to: bigint): Promise<AllocationEnd[]> {
  return (await allocationEnds(stop)).filter(({ start, end }) => start < to && from < end);
}

export const bytesOfEnd = (stop: InspectedStop, { start, read }: AllocationEnd) =>
  stop.cached(`end ${start}`, () => read(stop.signal));

/** Says whether cuda-gdb now finds the page on the host. */
function mirror(stop: InspectedStop, end: AllocationEnd): Promise<boolean> {
  return stop.cached(`mirrored ${end.start}`, async () => {
    const { gdb, state } = stop.session;
    const bytes = (await isReserved(stop, end)) && (await bytesOfEnd(stop, end));
    if (!bytes) return false;
    stop.signal.throwIfAborted();
    // Any write of cuda-gdb's own would try the GPU first.
    const write = (python: string) =>
      gdb.send(
        consoleCommand(
          `python with open("/proc/${state.pid}/mem", "r+b", 0) as _memory: _memory.seek(${end.start}); _memory.write(${python})`,
        ),
      );
    const written = write(`bytes.fromhex("${Buffer.from(bytes).toString('hex')}")`).catch(ignoreRefusal);
    stop.signal.addEventListener('abort', () => void write(`bytes(${bytes.length})`).catch(() => {}));
    if (!(await written)) return false;
    await openFence(stop, end);
    return true;
  });
}

/** Whether this address is in such a page, and has been made readable on the host. */
export async function mirrorEndAt(stop: InspectedStop, address: bigint | undefined): Promise<boolean> {
  const [end] = address === undefined ? [] : await endsIn(stop, address, address + 1n);
  return end !== undefined && mirror(stop, end);
}

/** Whether some of these values were refused for such a page, and are now worth asking for again. */
export async function mirrorEndsFor(stop: InspectedStop, values: (Value | undefined)[]): Promise<boolean> {
  let some = false;
  // One at a time, since each takes a process on the GPU.
  for (const address of new Set(values.map(refusedByDriverAt))) some = (await mirrorEndAt(stop, address)) || some;
  return some;
}

/** An expression may reach into the ends of several arrays, and tells of one at a time. */
const MAX_ROUNDS = 8;

export async function readingEnds<T>(
  stop: InspectedStop,
  read: () => Promise<T>,
  valuesIn: (result: T) => (Value | undefined)[],
): Promise<T> {
  let result = await read();
  for (let round = 0; round < MAX_ROUNDS && (await mirrorEndsFor(stop, valuesIn(result))); round++) {
    const before = JSON.stringify(valuesIn(result));
    result = await read();
    if (JSON.stringify(valuesIn(result)) === before) break;
  }
  return result;
}
