import type { Session } from '../../control/session';
import { installLibraries } from '../../hosts/native-libraries';
import { isSticky } from '../../model/cuda-errors';
import type { LiveTrace } from '../../record/live';
import { announcedException } from '../evidence/stop';
import { kernelsLaunched } from '../evidence/trace';
import { blameForFault, listenForXids, wasListening, XID_LIBRARY } from '../evidence/xid';
import type { SessionFindings } from '../findings';
import { diagnoseHiddenFault, UNCHECKED } from '../rules/hidden-fault';
import { SIGNAL_OWNER } from './stops';
import { isDriver } from './unreported-exceptions';

/**
 * When a kernel's last store is wild, cuda-gdb drops the store and the program runs on with no error. The driver still
 * reports the fault, once the program has ended.
 */
export function watchHiddenFaults(session: Session, posted: SessionFindings, live: LiveTrace): void {
  if (session.target.kind !== 'launch') return;
  let installed: ReturnType<typeof installLibraries> | undefined;
  let run: { pid?: number; listener: Promise<() => Promise<string>>; faultWasShown?: boolean } | undefined;

  const listen = async () => {
    installed ??= installLibraries(session.host, session.options.root, [XID_LIBRARY]);
    const libraries = await installed;
    return 'folder' in libraries ? listenForXids(session.host, libraries.folder) : async () => '';
  };
  const explain = async ({ pid, listener, faultWasShown }: NonNullable<typeof run>, killed: boolean) => {
    const heard = await (await listener)();
    if (faultWasShown) return;
    const launches = kernelsLaunched(await live.refresh());
    const blame = blameForFault(heard, pid);
    const callTold = posted.state.findings.some(({ api, note }) => api && !note && isSticky(api.code));
    // cuda-gdb kills a program that it resumes over a fault.
    if (killed && (callTold || (blame && blame !== 'none'))) posted.post(SIGNAL_OWNER, []);
    if (callTold) return;
    if (!blame) return posted.post('hidden', launches.length > 0 && !wasListening(heard) ? [UNCHECKED] : []);
    posted.post('hidden', [diagnoseHiddenFault(blame, launches)]);
  };
  const finish = () => {
    if (run) posted.track('Asking the driver about faults', explain(run, session.state.exit?.signal === 'SIGKILL'));
    run = undefined;
  };

  session.gdb.on('libraryLoaded', ({ path }) => {
    if (run || !isDriver(path)) return;
    posted.post('hidden', []);
    run = { pid: session.state.pid, listener: listen() };
    session.background(run.listener);
  });
  session.on('stopped', (stop) => {
    if (run && announcedException(stop)) run.faultWasShown = true;
  });
  session.on('exited', finish);
  session.on('ended', finish);
}
