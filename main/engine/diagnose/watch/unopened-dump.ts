import { ignoreDamage } from '../../backends/dump/file';
import { readDump } from '../../backends/dump/read-dump';
import type { Session } from '../../control/session';
import { fileOn } from '../../control/targets/dump-file';
import type { LiveTrace } from '../../record/live';
import { recordedFaults } from '../evidence/device-fault/recorded';
import type { SessionFindings } from '../findings';
import { diagnoseFault } from '../rules/device-fault';
import { withFaultedPage } from '../rules/faulted-page';

/** cuda-gdb crashes on a dump whose faulted warps have all exited. The dump itself still names the kernel and the line. */
export function explainUnopenedDump(session: Session, posted: SessionFindings, live: LiveTrace): void {
  let opened = false;
  session.on('stopped', () => {
    opened = true;
  });
  const explain = async (path: string, version: string) => {
    const state = await readDump(await fileOn(session.host, path));
    const findings = (await recordedFaults(session, state, live.trace)).map((evidence) => {
      if (evidence.warps.length > 0)
        evidence.missing.push(`cuda-gdb ${version} cannot open this dump, so no variable or address was looked at.`);
      return { ...diagnoseFault(evidence), kernelId: undefined };
    });
    posted.post('unopened dump', withFaultedPage(findings, live.trace));
  };
  session.on('ended', () => {
    const { status, debugger: gdb } = session.state;
    const { file } = session.driver;
    if (session.target.kind !== 'dump' || opened || status !== 'failed' || !gdb || !file) return;
    const work = explain(file, gdb.version).catch(ignoreDamage);
    posted.track('Reading the dump without cuda-gdb', work);
  });
}
