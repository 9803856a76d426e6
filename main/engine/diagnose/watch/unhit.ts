import { type Breakpoint, breakpoints, formatPlace } from '../../../../protocol/breakpoints';
import type { Finding } from '../../../../protocol/findings';
import { checkSource } from '../../../../protocol/sources';
import { explainUnbound } from '../../control/breakpoints';
import type { Entry } from '../../control/breakpoints/entry';
import { tableOf } from '../../control/breakpoints/table';
import type { Session } from '../../control/session';
import type { Feature } from '../../engine';
import { namesakes } from '../../inspect/sources/names';
import { liveTrace } from '../../record/live';
import { launchOutcomes } from '../evidence/trace';
import { sessionFindings } from '../findings';
import { type BuildEvidence, bareName, type Cause, causeAfterRun, obstacleBeforeRun } from '../rules/unhit';
import { setupOf } from './debugging-off';

const OWNER = 'unhit';
const MAX_EXPLAINED = 20;
/** These may be just what the program was meant to do. */
const ORDINARY: Cause['name'][] = ['never-ran', 'not-reached'];

/** "Why was my breakpoint not hit?", before the run and at its end. */
export const unhitFeature: Feature = (engine) =>
  engine.onSession((session) => {
    if (!session.state.abilities.live) return;
    const posted = sessionFindings(session);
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
      const waiting = candidates(session).filter((entry) => !entry.wasBound && inDeviceCode(entry) !== false);
      const key = waiting.map(({ id }) => id).join();
      if (key === reviewed) return;
      reviewed = key;
      review('Checking the build', () => findObstacles(session, waiting));
    });
    session.once('ended', unsubscribe).once('disposed', unsubscribe);

    const isOutdated = async (file: string) =>
      (await engine.call(checkSource, { file }, { session: session.id }).catch(() => undefined))?.outdated ?? false;
    session.on('exited', () => {
      // A process that was attached to has done things that nobody saw.
      if (session.target.kind === 'launch') review('Looking at breakpoints', () => explainAtExit(session, isOutdated));
    });
  });

const candidates = (session: Session) =>
  tableOf(session).entries.filter(({ place, options }) => options.enabled && place.kind !== 'other');

/** cuda-gdb turns off the host location that stands in for a kernel. */
const standIn = ({ report }: Entry) => report?.locations.find(({ use }) => use === 'off');

function inDeviceCode(entry: Entry): boolean | undefined {
  const { place, code, report } = entry;
  if (code?.kind === 'device' || standIn(entry)) return true;
  if (place.kind !== 'line') return undefined;
  if (place.file.endsWith('.py')) return code && code.kind === 'other';
  if (code && report?.locations.length) return false;
  return /\.(c|cc|cpp|cxx)$/.test(place.file) || (code && place.file.endsWith('.cu')) ? false : undefined;
}

async function isInProgram(session: Session, entry: Entry): Promise<boolean> {
  if (entry.place.kind !== 'line') return standIn(entry) !== undefined;
  return (await namesakes(session, entry.place.file)).some(({ binary }) => !/\.so\b|\/cuda-dbg\//.test(binary));
}

async function buildEvidence(session: Session, entry: Entry): Promise<BuildEvidence> {
  const setup = setupOf(session);
  const code = await setup.deviceCode();
  const inDevice = inDeviceCode(entry);
  const wantsGpu = inDevice !== false && (inDevice || code?.images.length);
  if (wantsGpu) await setup.examine();
  return {
    breakpoint: tableOf(session).toBreakpoint(entry),
    inDeviceCode: inDevice,
    inProgram: await isInProgram(session, entry),
    code,
    gpus: wantsGpu ? (await setup.machine()).gpus : [],
    off: wantsGpu ? setup.off : undefined,
  };
}

async function findObstacles(session: Session, entries: Entry[]): Promise<Finding[]> {
  const all = await Promise.all(entries.map((entry) => buildEvidence(session, entry)));
  const findings = new Map<string, Finding>();
  for (const evidence of all) {
    const cause = obstacleBeforeRun(evidence);
    if (!cause) continue;
    explainUnbound(session, evidence.breakpoint.id, `It cannot bind: ${cause.because}. ${cause.advice}`);
    // One cause is told once; that GPU debugging is off has a finding of its own.
    if (cause.name !== 'debugging-off' && !findings.has(cause.name))
      findings.set(cause.name, toFinding(evidence.breakpoint, 'will not be hit', cause));
  }
  return [...findings.values()];
}

async function explainAtExit(session: Session, isOutdated: (file: string) => Promise<boolean>): Promise<Finding[]> {
  const table = tableOf(session);
  const entries = candidates(session);
  const unhit = entries.filter((entry) => table.toBreakpoint(entry).hits === 0);
  const launches = unhit.length > 0 ? launchOutcomes(await liveTrace(session).refresh()) : undefined;
  // Breakpoints that were left over from other work are no news to someone whose program did stop.
  const stoppedElsewhere = unhit.length < entries.length;
  return Promise.all(
    unhit.slice(0, MAX_EXPLAINED).map(async (entry) => {
      const kernel = kernelOf(entry);
      const [build, sourceChanged] = await Promise.all([
        buildEvidence(session, entry),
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

/** The name of the kernel whose own line or entry the breakpoint is on. */
function kernelOf(entry: Entry): string | undefined {
  const { place, code } = entry;
  if (place.kind === 'function') return standIn(entry) && bareName(place.name);
  return code?.kind === 'device' ? code.kernel : undefined;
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
