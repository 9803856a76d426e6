import { toProblem } from '../../../../protocol/errors';
import type { Finding } from '../../../../protocol/findings';
import type { Session } from '../../control/session';
import type { Stop } from '../../control/stop';
import { dumpedState } from '../../inspect/gpu-state';
import type { LiveTrace } from '../../record/live';
import { collectFaults } from '../evidence/device-fault/collect';
import { hasOnlyLateFaults, recordedFaults } from '../evidence/device-fault/recorded';
import { sampleHang } from '../evidence/hang';
import { collectCrash } from '../evidence/host-crash';
import { announcedException, crashSignal } from '../evidence/stop';
import type { SessionFindings } from '../findings';
import { diagnoseFault } from '../rules/device-fault';
import { withFaultedPage } from '../rules/faulted-page';
import { diagnoseHang } from '../rules/hang';
import { diagnoseCrash } from '../rules/host-crash';
import { firstImpression, killedBy, unexplained, whileStopped } from '../rules/stop';

/** A program that fails an assertion in every launch stops again and again. */
const MAX_EARLIER = 50;

/** Of the finding that a signal ended the program, which a better explanation replaces. */
export const SIGNAL_OWNER = 'signal';

/** Explains each stop that is a fault, and the end of a program that a signal took unannounced. */
export function watchStops(session: Session, posted: SessionFindings, live: LiveTrace): void {
  let earlier: Finding[] = [];
  let current: Finding[] = [];
  let explainedHalt: number | undefined;
  let dumpedOnTrap = false;
  const show = (findings: Finding[]) => {
    current = findings;
    const present = findings.map((finding) =>
      session.state.abilities.live && finding.kind !== 'host-crash' ? whileStopped(finding) : finding,
    );
    posted.post('stops', [...earlier, ...present]);
  };
  const lateFaults = async (stop: Stop): Promise<Finding[] | undefined> => {
    const dumped = await dumpedState(stop);
    if (!dumped || !hasOnlyLateFaults(dumped)) return undefined;
    const faults = await recordedFaults(session, dumped, live.trace);
    return faults.map((evidence) => ({ ...diagnoseFault(evidence), kernelId: undefined }));
  };
  const faultsAt = async (stop: Stop): Promise<Finding[]> => {
    const late = session.host.local ? await lateFaults(stop) : undefined;
    if (late) return late;
    const faults = await collectFaults(session, stop, dumpedOnTrap, live);
    // A dump on another machine is fetched only if cuda-gdb has shown no warp.
    const fetches = !session.host.local && faults.every(({ warps }) => warps.length === 0);
    return (fetches && (await lateFaults(stop))) || faults.map(diagnoseFault);
  };
  const explain = async (stop: Stop) => {
    const signal = crashSignal(stop, session);
    const findings = signal
      ? [diagnoseCrash(await collectCrash(stop, signal, live))]
      : withFaultedPage(await faultsAt(stop), live.trace);
    // A GPU dump without a fault was saved on request, which is done to a kernel that does not end.
    const unfinished =
      findings.length === 0 && !dumpedOnTrap && !session.state.abilities.live && stop.info.thread.kind === 'gpu';
    const hang = unfinished && (await sampleHang(session));
    stop.signal.throwIfAborted();
    explainedHalt = stop.info.halt;
    if (hang) posted.post('hang', [diagnoseHang(hang)]);
    else if (findings.length > 0) show(findings);
  };
  const leaveStop = () => {
    const past = current.map((finding) => ({ ...finding, kernelId: undefined }));
    earlier = [...earlier, ...past.filter(({ summary }) => !earlier.some((other) => other.summary === summary))].slice(
      0,
      MAX_EARLIER,
    );
    show([]);
  };

  session.gdb.on('message', ({ kind }) => {
    dumpedOnTrap ||= kind === 'sigtrap' && session.state.status === 'starting';
  });
  session.on('stopped', (stop) => {
    const exception = announcedException(stop);
    const crashed = crashSignal(stop, session) !== undefined;
    if (stop.info.halt === explainedHalt || !(exception || crashed || stop.info.reason === 'dump')) return;
    if (exception) show([firstImpression(stop.info, exception, session.state.selection?.frame.file)]);
    const explained = explain(stop).catch((error) => {
      stop.signal.throwIfAborted();
      const missing = [`The cause could not be looked into: ${toProblem(error).message}`];
      show([{ ...(current[0] ?? unexplained(stop.info, crashed)), missing }]);
    });
    posted.track('Looking for the cause', explained);
  });
  session.on('resumed', leaveStop);
  session.on('ended', leaveStop);
  session.on('exited', ({ exitCode, signal }) => {
    // A program that ends by itself has handled its signal, as virtual machines do.
    if (exitCode === 0) earlier = earlier.map((one) => (one.kind === 'host-crash' ? { ...one, note: true } : one));
    posted.post(SIGNAL_OWNER, signal && earlier.length === 0 ? [killedBy(signal)] : []);
    show([]);
  });
}
