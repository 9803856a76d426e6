import { consoleCommands } from '../../../../gdbmi/commands';
import type { Value } from '../../../../protocol/values';
import { attached } from '../../attached';
import type { Session } from '../../control/session';
import type { Stop } from '../../control/stop';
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
/** Or cuda-gdb would close all other addresses, and make a breakpoint behind the fence a hardware one. */
const SETTINGS = ['set mem inaccessible-by-default off', 'set breakpoint auto-hw off'];

interface Range {
  start: bigint;
  end: bigint;
}

/** The reserved addresses, for as long as the host has not run. */
const reservedIn = attached<Session, { ranges?: Range[] }>(() => ({}));

export function fenceReservedAddresses(session: Session): void {
  const reserved = reservedIn(session);
  const send = (lines: string[]) => void session.send(consoleCommands(lines)).catch(() => {});
  let stepsOnGpu = false;
  let knownAtHalt: number | undefined;
  let fenced: Stop | undefined;

  // It ends with its stop, and so before the program goes on: no breakpoint can be put into device code behind it.
  const raise = (stop: Stop) => {
    if (fenced === stop || stop.signal.aborted || !reserved.ranges?.length) return;
    if (!fenced) send(SETTINGS);
    fenced = stop;
    send(reserved.ranges.map(({ start, end }) => `mem ${hex(start)} ${hex(end)} wo`));
    stop.signal.addEventListener('abort', () => send(['delete mem']));
  };

  session.control.beforeStep.push((_send, _action, from) => {
    stepsOnGpu = from.thread.kind === 'gpu';
  });
  session.on('resumed', () => {
    stepsOnGpu = false;
  });
  session.control.beforeSelecting.push(async (stop, thread) => {
    const { halt, reason } = stop.info;
    const hostStoodStill = stepsOnGpu && reason === 'step' && stop.info.thread.kind === 'gpu';
    if (halt !== knownAtHalt && !hostStoodStill) reserved.ranges = undefined;
    knownAtHalt = halt;
    if (thread.kind === 'host') return;
    const ranges = reserved.ranges ?? (await listReserved(session));
    if (!stop.signal.aborted) reserved.ranges = ranges;
    raise(stop);
  });
  // After a write or a console command.
  session.on('stopped', raise);
}

async function listReserved({ host, state: { pid } }: Session): Promise<Range[]> {
  const listing = pid ? await host.read(`/proc/${pid}/maps`, 0, MAX_LISTING_BYTES).catch(() => undefined) : undefined;
  return [...new TextDecoder().decode(listing).matchAll(RESERVED)]
    .map(([, start, end]) => ({ start: BigInt(`0x${start}`), end: BigInt(`0x${end}`) }))
    .filter(({ start, end }) => end - start >= MIN_BYTES);
}

/** Says what it means when a value cannot be read at an address that belongs to the GPU. */
export function withFenceExplained(session: Session, value: Value): Value {
  const digits = value.state === 'unreadable' && /Cannot access memory at address (0x[\da-f]+)/.exec(value.reason)?.[1];
  if (!digits || !reservedIn(session).ranges?.some(({ start, end }) => start <= BigInt(digits) && BigInt(digits) < end))
    return value;
  const reason = `${digits} is outside every allocation, or in the last 4 KiB of a large one, which cuda-gdb cannot read.`;
  return { state: 'unreadable', reason };
}
