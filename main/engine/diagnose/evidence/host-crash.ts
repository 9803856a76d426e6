import { ignoreRefusal } from '../../backends/cuda-gdb/connection';
import { faultAddress } from '../../backends/cuda-gdb/fault-address';
import { MANAGED_MEMORY_FAULT } from '../../backends/cuda-gdb/halt';
import { hostMappings } from '../../backends/cuda-gdb/memory/host-mappings';
import { canRead } from '../../backends/cuda-gdb/memory/spaces';
import { integerIn } from '../../backends/cuda-gdb/values/printed-values';
import { frameVariables } from '../../backends/cuda-gdb/values/variables';
import { listFrames } from '../../control/stack';
import type { Stop } from '../../control/stop';
import type { LiveTrace } from '../../record/live';
import { type CrashEvidence, ownFrame } from '../rules/host-crash';
import { allocationNear } from './trace';

const HAVE_ADDRESS = ['SIGSEGV', 'SIGBUS', MANAGED_MEMORY_FAULT];

export async function collectCrash(
  stop: Stop,
  signal: CrashEvidence['signal'],
  live?: LiveTrace,
): Promise<CrashEvidence> {
  const { thread } = stop.info;
  const frames = await listFrames(stop, thread);
  const evidence: CrashEvidence = { signal, frames, holders: [] };
  if (!HAVE_ADDRESS.includes(signal.name)) return evidence;
  const scope = { thread, frame: ownFrame(frames)?.level ?? 0 };
  const address = await stop.read(scope, faultAddress);
  if (address === undefined) return evidence;
  const [[withoutCuda, readable], mappings, variables = []] = await Promise.all([
    stop.read(scope, (tx) => Promise.all([0n, address].map((at) => canRead(tx, { space: 'global', address: at })))),
    hostMappings(stop, scope),
    frameVariables(stop, scope).catch(ignoreRefusal),
  ]);
  const hostCanRead = mappings.some(({ start, end, reserved }) => !reserved && start <= address && address < end);
  return {
    ...evidence,
    address,
    // Until CUDA has started, every `@global` read succeeds.
    onDevice: readable && !withoutCuda && !hostCanRead,
    holders: variables.flatMap(({ name, kind, value }) =>
      kind === 'pointer' && integerIn(value) === address ? name : [],
    ),
    allocation: live && allocationNear(await live.refresh(), address, { call: live.trace.calls }),
  };
}
