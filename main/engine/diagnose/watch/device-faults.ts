import { baseName } from '../../../../common/paths';
import { WarplensError } from '../../../../protocol/errors';
import type { Finding } from '../../../../protocol/findings';
import { warpOf } from '../../backends/cuda-gdb/faulted-warp';
import type { Stop } from '../../control/stop';
import type { LiveTrace } from '../../record/live';
import { collectFaults, hasTrapped } from '../evidence/device-fault/collect';
import { exceptionOf, insideTrap } from '../evidence/device-fault/warps';
import { diagnoseFault } from '../rules/device-fault';
import { meaningOf, TRAP } from '../rules/device-fault/exceptions';
import { at } from '../rules/wording';

/** The exception that a stop announces by itself. A dump announces neither an assertion nor a trap. */
export function announcedException({ info }: Stop): string | undefined {
  return info.exception?.name ?? (info.thread.kind === 'gpu' && info.signal?.name === 'SIGTRAP' ? TRAP : undefined);
}

/** What can be said before anything has been asked. */
export function firstImpression(stop: Stop, exception: string): Finding {
  const { kind, deed, advice } = meaningOf(exception);
  const given = stop.info.exception?.location;
  const shown = stop.session.state.selection?.frame.file;
  const location = given && shown && baseName(shown) === baseName(given.file) ? { ...given, file: shown } : given;
  return { kind, summary: `A GPU thread ${deed}${at(location)}.`, advice, evidence: [], location };
}

/** Empty if no warp has faulted. `signalled` says that a dump was saved on SIGTRAP. */
export async function explainDeviceFaults(stop: Stop, signalled: boolean, live: LiveTrace): Promise<Finding[]> {
  const { thread } = stop.info;
  if (thread.kind !== 'gpu') return [];
  const warp = await warpOf(stop, thread);
  if (!warp) throw new WarplensError('refused', 'cuda-gdb would not show the warp that stopped.', 'Try a newer one.');
  const faulted =
    announcedException(stop) || exceptionOf(warp) || insideTrap(warp) || (signalled && (await hasTrapped(stop, warp)));
  return faulted ? (await collectFaults(stop, warp, live)).map(diagnoseFault) : [];
}

/** What a finding says and offers only while its live stop lasts. */
export function whileStopped(finding: Finding): Finding {
  const survives = finding.kind === 'assert' || finding.kind === 'trap';
  return {
    ...finding,
    warning: survives ? 'Continuing ends this kernel.' : 'Continuing ends the program.',
    actions: [{ label: 'Save dump…', command: 'findings.saveDump' }],
  };
}
