// How to tell that a process was dealing with its peers.
import { isUserSource } from '../../../../../common/paths';
import type { SourceLocation } from '../../../../../protocol/coordinates';
import type { Finding } from '../../../../../protocol/findings';
import type { Account, Standing } from '../../../../../protocol/run';

type Frames = NonNullable<Standing['python']>;

/** Kernels that wait for other ranks, and that fault when a peer's memory goes. */
const KERNELS = /\b(nccl\w*Kernel|nvshmemi?_\w+|cross_device_reduce)/;
const CALLS = /^(P?MPI_[A-Z]\w*|nccl[A-Z]\w*|nvshmemx?_\w+)$/;
const PYTHON_FILE = '/torch/distributed/distributed_c10d.py';
/** The threads that abort a process when a collective has failed or is overdue. */
const WATCHDOGS = /ProcessGroupNCCL|ProcessGroupGloo|\bgloo::|CoordinationService|coordination_service/;
const PEER_ERRORS =
  /Connection (closed|reset) by (remote )?peer|remote process exited|ncclRemoteError|communicator was aborted|collective operation timeout|Timed out waiting \d+ ?ms for (recv|send)|\b(DistNetworkError|DistStoreError|BrokenBarrierError|BrokenProcessPool)\b/;

export const isCommunicationKernel = (name: string | undefined) => KERNELS.test(name ?? '');

export const isPeerError = ({ type, message }: NonNullable<Account['exception']>) =>
  PEER_ERRORS.test(`${type}: ${message}`);

/** Whether the loss of a peer would explain it. */
export const isPeerFailure = ({ kind, kernel, places = [], evidence }: Finding) =>
  kind === 'host-crash'
    ? evidence.some((line) => line.includes('SIGABRT')) && places.some(({ label }) => WATCHDOGS.test(label))
    : isCommunicationKernel(kernel);

/** The name under which the user's code made the call, from stacks that begin with their innermost frame. */
export function communicationCall(python: Frames = [], native: Frames = []): string | undefined {
  const own = python.findIndex(({ file }) => isUserSource(file));
  const inPython = python
    .slice(0, own < 0 ? undefined : own)
    .findLast(
      ({ file = '', function: name = '_' }) =>
        (file.endsWith(PYTHON_FILE) && !name.startsWith('_')) || name === 'Barrier.wait',
    );
  const inNative = native.findLast(({ function: name = '' }) => CALLS.test(name));
  return inPython?.function ?? inNative?.function?.replace(/^PMPI_/, 'MPI_');
}

export function userLine(frames: Frames = []): SourceLocation | undefined {
  const { file, line } = frames.find((frame) => frame.line && isUserSource(frame.file)) ?? {};
  return file && line ? { file, line } : undefined;
}
