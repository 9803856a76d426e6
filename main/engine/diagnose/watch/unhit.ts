import { formatPlace } from '../../../../common/breakpoint-text';
import { type Breakpoint, breakpoints } from '../../../../protocol/breakpoints';
import type { Finding } from '../../../../protocol/findings';
import type { Entry } from '../../control/breakpoints/entry';
import type { BreakpointTable } from '../../control/breakpoints/table';
import type { Session } from '../../control/session';
import type { LiveTrace } from '../../record/live';
import { buildEvidence, candidates, inDeviceCode, kernelOf } from '../evidence/breakpoints';
import type { Setup } from '../evidence/setup';
import { launchOutcomes } from '../evidence/trace';
import type { SessionFindings } from '../findings';
import { causeAfterRun } from '../rules/unhit';
import { obstacleBeforeRun } from '../rules/unhit/build';
import type { Cause } from '../rules/unhit/evidence';

const OWNER = 'unhit';
const MAX_EXPLAINED = 20;
/** These may be just what the program was meant to do. */
const ORDINARY: Cause['name'][] = ['never-ran', 'not-reached'];

interface Sources {
  table: BreakpointTable;
  setup: Setup;
  live: LiveTrace;
  isOutdated(file: string): Promise<boolean>;
}

/** "Why was my breakpoint not hit?", before the run and at its end. */
export function watchBreakpoints(session: Session, posted: SessionFindings, sources: Sources): void {
  let latest = 0;
  const review = (activity: string, find: () => Promise<Finding[]>) => {
    const turn = ++latest;
    posted.track(
      activity,
      find().then((findings) => turn === latest && posted.post(OWNER, findings)),
    );
  };

  let reviewed = '';
  const unsubscribe = session.topics.subscribe(({ name }) => {
    if (name !== breakpoints.name || !session.alive || session.state.status === 'exited') return;
    const waiting = candidates(sources.table).filter((entry) => !entry.wasBound && inDeviceCode(entry) !== false);
    const key = waiting.map(({ id }) => id).join();
    if (key === reviewed) return;
    reviewed = key;
    review('Checking the build', () => findObstacles(session, sources, waiting));
  });
  session.once('ended', unsubscribe).once('disposed', unsubscribe);

  session.on('exited', () => {
    // A process that was attached to has done things that nobody saw.
    if (session.target.kind === 'launch') review('Looking at breakpoints', () => explainAtExit(session, sources));
  });
}

async function findObstacles(session: Session, { table, setup }: Sources, entries: Entry[]): Promise<Finding[]> {
  const all = await Promise.all(entries.map((entry) => buildEvidence(session, table, setup, entry)));
  const findings = new Map<string, Finding>();
  for (const evidence of all) {
    const cause = obstacleBeforeRun(evidence);
    if (!cause) continue;
    table.explainUnbound(evidence.breakpoint.id, `It cannot bind: ${cause.because}. ${cause.advice}`);
    // One cause is told once; that GPU debugging is off has a finding of its own.
    if (cause.name !== 'debugging-off' && !findings.has(cause.name))
      findings.set(cause.name, toFinding(evidence.breakpoint, 'will not be hit', cause));
  }
  return [...findings.values()];
}

async function explainAtExit(session: Session, { table, setup, live, isOutdated }: Sources): Promise<Finding[]> {
  const entries = candidates(table);
  const unhit = entries.filter((entry) => table.toBreakpoint(entry).hits === 0);
  const launches = unhit.length > 0 ? launchOutcomes(await live.refresh()) : undefined;
  // Breakpoints that were left over from other work are no news to someone whose program did stop.
  const stoppedElsewhere = unhit.length < entries.length;
  return Promise.all(
    unhit.slice(0, MAX_EXPLAINED).map(async (entry) => {
      const kernel = kernelOf(entry);
      const [build, sourceChanged] = await Promise.all([
        buildEvidence(session, table, setup, entry),
        entry.place.kind === 'line' && isOutdated(entry.place.file),
      ]);
      const { state, reason } = build.breakpoint;
      const refusal = state === 'cannot-bind' && reason !== entry.diagnosis ? reason : undefined;
      const cause = causeAfterRun({ ...build, refusal, kernel, sourceChanged, launches });
      const finding = { ...toFinding(build.breakpoint, 'was not hit', cause), kernel };
      return stoppedElsewhere && ORDINARY.includes(cause.name) ? { ...finding, note: true } : finding;
    }),
  );
}

function toFinding({ place }: Breakpoint, verb: string, { because, advice, evidence }: Cause): Finding {
  return {
    kind: 'breakpoint-not-hit',
    summary: `The breakpoint at ${formatPlace(place)} ${verb}: ${because}.`,
    advice,
    evidence,
    ...(place.kind === 'line' && { location: { file: place.file, line: place.line } }),
  };
}
