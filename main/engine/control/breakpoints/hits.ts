import { formatPlace } from '../../../../common/breakpoint-text';
import { formatThread } from '../../../../common/coordinates';
import type { Value } from '../../../../protocol/values';
import { instructionAt, untestedCondition } from '../../backends/cuda-gdb/breakpoints';
import { evaluate } from '../../backends/cuda-gdb/values/evaluator';
import { hex } from '../../model/address';
import type { Session } from '../session';
import type { Stop } from '../stop';
import { type Entry, hasStandIn } from './entry';
import { messageParts } from './options';
import type { BreakpointTable } from './table';

/** Hides the stops that are not for the user: at log points, at the entries that find an instruction, and in host code that stands in for a kernel. */
export function filterHits(session: Session, table: BreakpointTable): void {
  let complaint: string | undefined;
  const mayHide = (entry: Entry) => entry.options.logMessage || entry.awaitsEntry || hasStandIn(entry, table.started);

  session.control.mayHideStop.push(
    () =>
      table.destination?.inThisFrame ||
      [table.destination, ...table.entries].some((entry) => entry?.options.enabled && mayHide(entry)),
  );
  session.gdb.on('text', ({ stream, text }) => {
    if (stream !== 'log') return;
    // The cause comes in the records that follow.
    if (untestedCondition(text)) complaint = text;
    else if (complaint && complaint.length < 1000) complaint += text;
  });

  session.control.filters.push(async (stop) => {
    const numbers = new Set([...table.justHit, stop.info.breakpoint ?? []].flat());
    table.justHit.clear();
    const failed = untestedCondition(complaint ?? '');
    complaint = undefined;
    if (failed)
      return tellFailedCondition(session, table.byNumber(failed.breakpoint ?? stop.info.breakpoint), failed.cause);
    if (stop.info.reason !== 'breakpoint' || numbers.size === 0) return undefined;
    const hidden = await Promise.all(
      [...numbers].map((number) => handleHit(session, stop, table, table.byNumber(number))),
    );
    return hidden.includes(false) ? undefined : 'resume';
  });
}

function tellFailedCondition(session: Session, entry: Entry | undefined, cause: string): undefined {
  session.warn({
    code: 'bad-input',
    message: `The condition${entry ? ` at ${formatPlace(entry.place)}` : ''} could not be tested, so the program has stopped: ${cause}`,
    remedy: 'Edit the breakpoint.',
  });
}

/** Returns whether the program should go on. */
async function handleHit(
  { control, transcript }: Session,
  stop: Stop,
  table: BreakpointTable,
  entry: Entry | undefined,
): Promise<boolean> {
  if (!entry) return false;
  if (entry.code?.kind === 'device' && stop.info.thread.kind === 'host' && hasStandIn(entry, table.started)) {
    entry.strayHits++;
    table.publish();
    return true;
  }
  if (entry === table.destination && table.destination.inThisFrame)
    return (await control.underWay?.inOtherFrame(stop)) ?? false;
  if (entry.awaitsEntry) {
    const standsOnIt = await bindInstruction(stop, table, entry);
    const { condition, only, hitCount } = entry.options;
    if (!standsOnIt || condition || only || hitCount) return true;
  }
  const { logMessage } = entry.options;
  if (logMessage) transcript.addLine(await logLine(stop, logMessage));
  return Boolean(logMessage);
}

/** Its function has been entered, so its address is known. Returns whether the thread is at that very instruction. */
async function bindInstruction(stop: Stop, table: BreakpointTable, entry: Entry): Promise<boolean> {
  const { place } = entry;
  const pc = stop.halt.frame?.address;
  const here = pc ? await instructionAt(stop.session.gdb, pc) : undefined;
  // The breakpoint on the function also stops in inlined copies, and in the host's stub of a kernel.
  if (!pc || place.kind !== 'instruction' || here?.function !== place.function || here.gpu !== place.gpu) return false;
  await table.settle(entry, hex(BigInt(pc) + BigInt(place.offset - here.offset)));
  return here.offset === place.offset;
}

function logged(value: Value): string {
  if (value.state === 'available') return value.text;
  if (value.state === 'unreliable') return `<unreliable: ${value.text}>`;
  return value.state === 'optimized-out' ? '<optimized out>' : `<${value.reason}>`;
}

async function logLine(stop: Stop, message: string): Promise<string> {
  const { thread } = stop.info;
  const parts = await Promise.all(
    messageParts(message).map((part, at) =>
      at % 2 ? evaluate(stop, { thread, frame: 0 }, part, { priority: 'control' }).then(logged) : part,
    ),
  );
  return `${thread.kind === 'gpu' ? `[${formatThread(thread)}] ` : ''}${parts.join('')}`;
}
