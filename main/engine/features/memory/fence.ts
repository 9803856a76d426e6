import { consoleCommand } from '../../../../gdbmi/commands';
import { text } from '../../../../gdbmi/records';
import { toProblem } from '../../../../protocol/errors';
import type { Value } from '../../../../protocol/values';
import { attached } from '../../attached';
import type { Session } from '../../session';
import { hex } from './spaces';

/**
 * When a read through a pointer fails on the GPU, cuda-gdb reads the same address on the host. There the driver has only
 * reserved it, and ptrace gives zeros. So `data[i]` prints 0 for a wild index, and also in the last part of a page of a
 * large allocation, which the driver refuses to read. While the user looks at a GPU thread, the host's reserved
 * addresses are declared unreadable to cuda-gdb, so that every such read fails.
 */

/** No access, and no file behind it. */
const RESERVED = /^([\da-f]+)-([\da-f]+) ---p \S+ \S+ 0 *$/gm;
/** The driver reserves no less. Smaller ranges are the guards of stacks. */
const MIN_BYTES = 2n ** 21n;
const MAX_LISTING_BYTES = 2 ** 22;

interface Range {
  start: bigint;
  end: bigint;
}

const fenceOf = attached<Session, { ranges?: Range[]; raising?: Promise<void> }>(() => ({}));

export function fenceReservedAddresses(session: Session): void {
  const fence = fenceOf(session);
  const send = (line: string) => session.send(consoleCommand(line)).catch(() => {});
  let stepsOnGpu = false;
  let lowerings = 0;

  const raise = async (pid: number) => {
    const before = lowerings;
    const listing = await session.host.read(`/proc/${pid}/maps`, 0, MAX_LISTING_BYTES).catch((error) => {
      if (toProblem(error).code === 'connection-lost') throw error;
      return undefined;
    });
    if (lowerings !== before) return;
    fence.ranges = [...new TextDecoder().decode(listing).matchAll(RESERVED)]
      .map(([, start, end]) => ({ start: BigInt(`0x${start}`), end: BigInt(`0x${end}`) }))
      .filter(({ start, end }) => end - start >= MIN_BYTES);
    void send('set mem inaccessible-by-default off');
    for (const { start, end } of fence.ranges) void send(`mem ${hex(start)} ${hex(end)} wo`);
  };
  const lower = () => {
    lowerings++;
    if (fence.ranges?.length) void send('delete mem');
    fence.ranges = fence.raising = undefined;
  };

  // A program that runs may put something else at those addresses. The host stands still for a step on the GPU.
  session.control.beforeStep.push((_send, _action, from) => {
    stepsOnGpu = from.thread.kind === 'gpu';
  });
  session.on('record', (record) => {
    if (record.kind !== 'exec') return;
    if (record.class === 'running' && text(record.fields, 'thread-id') === 'all' && !stepsOnGpu) lower();
  });
  session.control.beforeSelecting.push(async (stop, thread) => {
    if (stepsOnGpu && (stop.info.reason !== 'step' || stop.info.thread.kind === 'host')) lower();
    stepsOnGpu = false;
    const { pid } = session.state;
    if (thread.kind === 'host' || !pid) return;
    fence.raising ??= raise(pid);
    await fence.raising;
  });
}

/** Says what it means when a value cannot be read at an address that belongs to the GPU. */
export function withFenceExplained(session: Session, value: Value): Value {
  const digits = value.state === 'unreadable' && /Cannot access memory at address (0x[\da-f]+)/.exec(value.reason)?.[1];
  if (!digits || !fenceOf(session).ranges?.some(({ start, end }) => start <= BigInt(digits) && BigInt(digits) < end))
    return value;
  const reason = `${digits} is outside every allocation, or in the last 4 KiB of a large one, which cuda-gdb cannot read.`;
  return { state: 'unreadable', reason };
}
