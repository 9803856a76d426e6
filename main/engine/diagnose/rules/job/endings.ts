// What one process's account says by itself.
import { shortenText } from '../../../../../common/shorten';
import type { JobFinding } from '../../../../../protocol/job';
import { at, capitalised, sentences } from '../wording';
import { communicationCall, isPeerError, isPeerFailure, userLine } from './communication';
import type { Member } from './members';
import { nameProcesses, ranksOf, saidOf } from './names';

export type Ending =
  /** A finding, an exception or a lack of memory that no other process explains. */
  | 'failure'
  /** A bad exit, and no more. It is a cause or a consequence, by when it came. */
  | 'unexplained'
  | 'lost-peer'
  /** By a launcher, a parent or a scheduler. */
  | 'terminated'
  | 'stopped'
  | 'finished'
  | 'unknown';

const TERMINATING_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGPIPE'];
/** How a shell, or a handler, passes on SIGINT and SIGTERM. */
const TERMINATED_CODES = [130, 143];
const MAX_MESSAGE_CHARS = 300;
const MAX_PLACES = 12;

const alarmsOf = ({ findings }: Member) => findings.filter(({ note, kind }) => !note && kind !== 'hang');

/** A process can go on for hours after a failed call, which then explains neither its own end nor another's. */
function wentOn(member: Member): boolean {
  const { exit, exception } = member;
  const gaveUp = exception ? !isPeerError(exception) : exit?.exitCode && !TERMINATED_CODES.includes(exit.exitCode);
  return !gaveUp && alarmsOf(member).every(({ kind }) => kind === 'api-error' || kind === 'failed-launch');
}

export const failuresOf = (member: Member) => (wentOn(member) ? [] : alarmsOf(member));
export const survivedCallsOf = (member: Member) => (wentOn(member) ? alarmsOf(member) : []);

export const hangOf = ({ findings }: Member) => findings.find(({ kind }) => kind === 'hang');

export function endingOf(member: Member): Ending {
  const { exit, exception, signalledBy, recording } = member;
  const failures = failuresOf(member);
  if (failures.length > 0) return failures[0] && isPeerFailure(failures[0]) ? 'lost-peer' : 'failure';
  if (member.outOfMemory) return 'failure';
  if (exit?.exitCode === 0) return 'finished';
  if (exception && exception.type !== 'KeyboardInterrupt') return isPeerError(exception) ? 'lost-peer' : 'failure';
  if (member.stopped) return 'stopped';
  if (!exit?.signal && exit?.exitCode === undefined) return recording.run.exit?.exitCode === 0 ? 'finished' : 'unknown';
  const isAsked = exit.signal
    ? TERMINATING_SIGNALS.includes(exit.signal)
    : TERMINATED_CODES.includes(exit.exitCode ?? 0);
  return isAsked || signalledBy !== undefined ? 'terminated' : 'unexplained';
}

/** A predicate, such as "exited with code 3". */
export function describeExit({ exit, outOfMemory, stopped, recording }: Member): string {
  if (outOfMemory) return 'was killed for lack of host memory';
  if (exit?.signal) return `was ended by ${exit.signal}`;
  if (exit?.exitCode !== undefined) return `exited with code ${exit.exitCode}`;
  if (stopped) return recording.run.stopped === 'interrupt' ? 'was interrupted' : 'was still running';
  return recording.run.exit?.exitCode === 0 ? 'ended' : 'left no record of an exit';
}

export function describeEnding(member: Member): string {
  const { exception } = member;
  const ending = endingOf(member);
  const where = at(userLine(exception?.stack));
  if (ending === 'lost-peer') {
    const call = communicationCall(exception?.stack);
    return `lost a peer or gave up waiting${call ? ` in ${call}` : ''}${where}`;
  }
  if (ending !== 'failure' || member.outOfMemory) return describeExit(member);
  const [failure] = failuresOf(member);
  return failure ? `failed${at(failure.launch?.location ?? failure.location)}` : `raised ${exception?.type}${where}`;
}

export const describeException = ({ exception }: Member) =>
  exception &&
  sentences(exception.type, shortenText(exception.message.trim().split('\n')[0] ?? '', MAX_MESSAGE_CHARS)).join(': ');

function adviceFor({ outOfMemory, exception, exit }: Member, ending: Ending): string {
  if (outOfMemory) return 'Give the job more host memory, or make it use less: data loaders and pinned buffers count.';
  if (exit?.signal === 'SIGKILL' && ending === 'unexplained')
    return "Linux does this to a process when memory runs out, and a scheduler at a limit: see dmesg, or the job's log.";
  if (ending === 'terminated') return 'Look for who ended it: a time limit, a cancelled job, or the launcher.';
  return exception ? 'Its traceback is in its own output.' : 'Its own output usually says why.';
}

/** For processes that ended alike, and have no finding of their own. */
export function endingFinding(members: [Member, ...Member[]]): JobFinding {
  const [first] = members;
  const { exception, outOfMemory, pid, host, rank } = first;
  const ranks = ranksOf(members);
  const ending = endingOf(first);
  const location = userLine(exception?.stack);
  const cause = outOfMemory
    ? 'host-out-of-memory'
    : exception
      ? 'exception'
      : first.exit?.signal
        ? 'signal'
        : 'exit-code';
  return {
    kind: 'other',
    cause,
    summary: `${capitalised(saidOf(members, describeEnding(first)))}.`,
    advice: adviceFor(first, ending),
    evidence: sentences(
      exception && `${members.length > 1 ? `In ${nameProcesses([first])}: ` : ''}${describeException(first)}`,
      !first.incomplete && alarmsOf(first).length === 0 && 'No GPU fault or failed CUDA call was recorded in it.',
    ),
    location,
    places: exception?.stack
      .slice(0, MAX_PLACES)
      .map(({ function: label = '?', file, line }) => ({ label, location: file && line ? { file, line } : undefined })),
    rank,
    pid,
    host,
    ...(ranks.length > 1 && { ranks }),
  };
}
