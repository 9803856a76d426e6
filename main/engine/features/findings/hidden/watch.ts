import { installLibraries } from '../../../hosts/native-libraries';
import type { Session } from '../../../session';
import { isSticky } from '../api/sticky-errors';
import { findingsBoard } from '../board';
import { announcedException } from '../device/watch';
import { SIGNAL_OWNER } from '../stops';
import { diagnoseHiddenFault, UNCHECKED } from './diagnose';
import { isDriverLoading } from './unreported';
import { blameForFault, listenForXids, wasListening, XID_LIBRARY } from './xid';

/**
 * When a kernel's last store is wild, cuda-gdb drops the store and the program runs on with no error. The driver still
 * reports the fault, once the program has ended.
 */
export function watchHiddenFaults(session: Session): void {
  if (session.target.kind !== 'launch') return;
  const board = findingsBoard(session);
  let installed: ReturnType<typeof installLibraries> | undefined;
  let run: { pid?: number; listener: Promise<() => Promise<string>>; faultWasShown?: boolean } | undefined;

  const listen = async () => {
    installed ??= installLibraries(session.host, session.engine.options.root, [XID_LIBRARY]);
    const libraries = await installed;
    return 'folder' in libraries ? listenForXids(session.host, libraries.folder) : async () => '';
  };
  const explain = async ({ pid, listener, faultWasShown }: NonNullable<typeof run>, killed: boolean) => {
    const heard = await (await listener)();
    if (faultWasShown) return;
    const launches = (await board.kernelsLaunched?.()) ?? [];
    const blame = blameForFault(heard, pid);
    const callTold = board.state.findings.some(({ api, note }) => api && !note && isSticky(api.code));
    // cuda-gdb kills a program that it resumes over a fault.
    if (killed && (callTold || (blame && blame !== 'none'))) board.post(SIGNAL_OWNER, []);
    if (callTold) return;
    if (!blame) return board.post('hidden', launches.length > 0 && !wasListening(heard) ? [UNCHECKED] : []);
    board.post('hidden', [diagnoseHiddenFault(blame, launches)]);
  };
  const finish = () => {
    if (run) board.track('Asking the driver about faults', explain(run, session.state.exit?.signal === 'SIGKILL'));
    run = undefined;
  };

  session.on('record', (record) => {
    if (run || !isDriverLoading(record)) return;
    board.post('hidden', []);
    run = { pid: session.state.pid, listener: listen() };
    session.engine.background(run.listener);
  });
  session.on('stopped', (stop) => {
    if (run && announcedException(stop)) run.faultWasShown = true;
  });
  session.on('exited', finish);
  session.on('ended', finish);
}
