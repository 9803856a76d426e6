import { breakOn } from '../../../../../protocol/breakpoints';
import { listFrames } from '../../../frames';
import type { Session } from '../../../session';
import { throttled } from '../../../throttle';
import { findingsBoard } from '../board';
import { announcedException } from '../device/watch';
import { diagnoseApiErrors, type RunOutcome } from './diagnose';
import { ApiLog } from './log';

/** Each unseen stop costs up to 0.1 s, so a program that fails calls all the time is left to run after so many. */
const MAX_UNSEEN_STOPS = 12;
const POST_MS = 100;

/**
 * cuda-gdb's warning of a failed call does not say who made it. So the program is stopped there unseen, for its stack.
 * A step cannot be taken up again after such a stop, so steps get the warning alone.
 */
export function watchApiErrors(session: Session): void {
  const log = new ApiLog();
  const outcome: RunOutcome = { faulted: false, failed: false };
  const post = () => findingsBoard(session).post('api', diagnoseApiErrors(log, outcome));
  const postSoon = throttled(POST_MS, post);
  const userStops = () => session.engine.latest(breakOn).apiError;
  let stopsLeft = MAX_UNSEEN_STOPS;
  let stopping: boolean | undefined;
  const stopAtErrors = (wanted: boolean) => {
    // While the user has asked to stop, the setting is theirs.
    if (userStops()) stopping = undefined;
    if (userStops() || stopping === wanted) return;
    stopping = wanted;
    session.send(`-gdb-set cuda api_failures ${wanted ? 'stop' : 'ignore'}`).catch(() => {});
  };

  session.on('record', (record) => {
    if ('text' in record && log.hear(record.text)) postSoon();
  });
  session.on('resumed', (action = 'continue') => {
    if (!session.runsInForeground) stopAtErrors(action === 'continue' && stopsLeft > 0);
  });
  session.control.filters.push(async (stop) => {
    const { reason, signal, thread } = stop.info;
    if (reason !== 'api-error') return undefined;
    log.add(signal?.meaning ?? '', await listFrames(stop, thread, 0, undefined, { priority: 'control' }));
    post();
    if (userStops() || session.runsInForeground || (stop.after ?? 'continue') !== 'continue') return undefined;
    stopAtErrors(--stopsLeft > 0);
    return 'resume';
  });
  session.on('stopped', (stop) => {
    outcome.faulted ||= announcedException(stop) !== undefined;
    outcome.failed = stop.info.signal?.name === 'SIGABRT';
    post();
  });
  session.on('exited', ({ exitCode, signal }) => {
    outcome.failed = Boolean(exitCode) || signal === 'SIGABRT';
    post();
  });
}
