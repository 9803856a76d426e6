import { formatPlace } from '../../../../common/breakpoint-text';
import { formatThread } from '../../../../common/coordinates';
import type { Value } from '../../../../protocol/values';
import { evaluate } from '../../backends/cuda-gdb/values/evaluator';
import { appendToConsole } from '../console';
import type { Session } from '../session';
import type { Stop } from '../stop';
import { instructionAt } from './commands';
import { type Entry, hasStandIn } from './entry';
import { InterruptibleStep } from './interrupted-step';
import { messageParts } from './options';
import type { BreakpointTable } from './table';

const CONDITION_FAILED = /^Error in testing (?:condition for breakpoint|breakpoint condition) ?(\d*)[^:]*:\s*(.*)/s;

/** Hides the stops that are not for the user: at log points, at scouts, and in host code that stands in for a kernel. */
export function filterHits(session: Session, table: BreakpointTable): void {
  let step: InterruptibleStep | undefined;
  let complaint: string | undefined;
  const mayHide = (entry: Entry) => entry.options.logMessage || entry.scouting || hasStandIn(entry, table.started);

  session.control.beforeStep.push(({ send }, action, from) => {
    if ([table.errand, ...table.entries].some((entry) => entry?.options.enabled && mayHide(entry)))
      step = new InterruptibleStep(send, action, from);
  });
  session.on('stopped', () => {
    step = undefined;
  });
  session.gdb.on('text', ({ stream, text }) => {
    if (stream !== 'log') return;
    // The cause comes in the records that follow.
    if (CONDITION_FAILED.test(text)) complaint = text;
    else if (complaint && complaint.length < 1000) complaint += text;
  });

  session.control.filters.push(async (stop) => {
    const numbers = new Set([...table.justHit, stop.info.breakpoint ?? []].flat());
    table.justHit.clear();
    const [, failed, cause] = CONDITION_FAILED.exec(complaint ?? '') ?? [];
    complaint = undefined;
    if (cause !== undefined) return tellFailedCondition(session, table.byNumber(failed || stop.info.breakpoint), cause);
    if (stop.info.reason !== 'breakpoint' || numbers.size === 0)
      return step?.returning && stop.info.reason === 'step' ? step.goOn(stop) : undefined;
    const hidden = await Promise.all([...numbers].map((number) => handleHit(stop, table, table.byNumber(number))));
    if (hidden.includes(false)) return undefined;
    return step ? step.goOn(stop) : 'resume';
  });
}

function tellFailedCondition(session: Session, entry: Entry | undefined, cause: string): undefined {
  session.warn({
    code: 'bad-input',
    message: `The condition${entry ? ` at ${formatPlace(entry.place)}` : ''} could not be tested, so the program has stopped: ${cause.trim()}`,
    remedy: 'Edit the breakpoint.',
  });
}

/** Returns whether the program should go on. */
async function handleHit(stop: Stop, table: BreakpointTable, entry: Entry | undefined): Promise<boolean> {
  if (!entry) return false;
  if (entry.code?.kind === 'device' && stop.info.thread.kind === 'host' && hasStandIn(entry, table.started)) {
    entry.strayHits++;
    table.publish();
    return true;
  }
  if (entry.scouting) {
    const standsOnIt = await settleScout(stop, table, entry);
    const { condition, only, hitCount } = entry.options;
    if (!standsOnIt || condition || only || hitCount) return true;
  }
  const { logMessage } = entry.options;
  if (logMessage) await log(stop, logMessage);
  return Boolean(logMessage);
}

/** Its function has been entered, so its address is known. Returns whether the thread is at that very instruction. */
async function settleScout(stop: Stop, table: BreakpointTable, entry: Entry): Promise<boolean> {
  const { place } = entry;
  const pc = stop.halt.frame?.address;
  const here = pc ? await instructionAt(stop.session, pc) : undefined;
  // The scout also stops in inlined copies, and in the host's stub of a kernel.
  if (!pc || place.kind !== 'instruction' || here?.function !== place.function || here.gpu !== place.gpu) return false;
  await table.settle(entry, `0x${(BigInt(pc) + BigInt(place.offset - here.offset)).toString(16)}`);
  return here.offset === place.offset;
}

function logged(value: Value): string {
  if (value.state === 'available') return value.text;
  if (value.state === 'unreliable') return `<unreliable: ${value.text}>`;
  return value.state === 'optimized-out' ? '<optimized out>' : `<${value.reason}>`;
}

async function log(stop: Stop, message: string): Promise<void> {
  const { thread } = stop.info;
  const parts = await Promise.all(
    messageParts(message).map((part, at) =>
      at % 2 ? evaluate(stop, { thread, frame: 0 }, part, { priority: 'control' }).then(logged) : part,
    ),
  );
  appendToConsole(stop.session, `${thread.kind === 'gpu' ? `[${formatThread(thread)}] ` : ''}${parts.join('')}`);
}
