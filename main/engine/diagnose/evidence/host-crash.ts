import type { Finding } from '../../../../protocol/findings';
import { ignoreRefusal } from '../../backends/cuda-gdb/connection';
import { faultAddress } from '../../backends/cuda-gdb/fault-address';
import { MANAGED_MEMORY_FAULT } from '../../backends/cuda-gdb/halt';
import { hostMappings } from '../../backends/cuda-gdb/memory/host-mappings';
import { canRead } from '../../backends/cuda-gdb/memory/spaces';
import { integerIn } from '../../backends/cuda-gdb/values/printed-values';
import { frameVariables } from '../../backends/cuda-gdb/values/variables';
import type { Session } from '../../control/session';
import { listFrames } from '../../control/stack';
import type { Stop } from '../../control/stop';
import type { LiveTrace } from '../../record/live';
import { type CrashEvidence, diagnoseCrash, ownFrame } from '../rules/host-crash';
import { allocationNear } from './trace';

const CRASHES = ['SIGSEGV', 'SIGBUS', 'SIGABRT', 'SIGFPE', 'SIGILL', MANAGED_MEMORY_FAULT];
const HAVE_ADDRESS = ['SIGSEGV', 'SIGBUS', MANAGED_MEMORY_FAULT];

/** The signal of a host thread's crash, if that is what this stop is. */
export function crashSignal({ info: { thread, signal } }: Stop, { control }: Session) {
  const crashes = signal?.name === 'SIGTRAP' ? control.heldSignal?.fatal : CRASHES.includes(signal?.name ?? '');
  return thread.kind === 'host' && crashes ? signal : undefined;
}

export async function explainCrash(stop: Stop, signal: CrashEvidence['signal'], live: LiveTrace): Promise<Finding> {
  const { thread } = stop.info;
  const frames = await listFrames(stop, thread);
  const evidence: CrashEvidence = { signal, frames, holders: [] };
  if (!HAVE_ADDRESS.includes(signal.name)) return diagnoseCrash(evidence);
  const scope = { thread, frame: ownFrame(frames)?.level ?? 0 };
  const address = await stop.read(scope, faultAddress);
  if (address === undefined) return diagnoseCrash(evidence);
  const [[withoutCuda, readable], mappings, variables = []] = await Promise.all([
    stop.read(scope, (tx) => Promise.all([0n, address].map((at) => canRead(tx, { space: 'global', address: at })))),
    hostMappings(stop, scope),
    frameVariables(stop, scope).catch(ignoreRefusal),
  ]);
  const hostCanRead = mappings.some(({ start, end, reserved }) => !reserved && start <= address && address < end);
  return diagnoseCrash({
    ...evidence,
    address,
    // Until CUDA has started, every `@global` read succeeds.
    onDevice: readable && !withoutCuda && !hostCanRead,
    holders: variables.flatMap(({ name, kind, value }) =>
      kind === 'pointer' && integerIn(value) === address ? name : [],
    ),
    allocation: allocationNear(await live.refresh(), address),
  });
}
