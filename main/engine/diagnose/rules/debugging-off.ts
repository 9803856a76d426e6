import type { Check } from '../../../../protocol/doctor';
import type { Finding } from '../../../../protocol/findings';
import type { DebuggingOffCause } from '../../backends/cuda-gdb/messages';

export interface SetupEvidence {
  /** What cuda-gdb or the driver has printed. */
  heard?: { cause: DebuggingOffCause; text: string };
  /** The doctor's checks that have failed. */
  faults: Check[];
  versions: string;
}

const CAUSES: Record<DebuggingOffCause, [because: string, advice: string]> = {
  'no-back-end': [
    'the driver cannot find its debugger back-end, libcudadebugger.so.1',
    "Install libcudadebugger of the driver's own version; in a container, update the NVIDIA Container Toolkit.",
  ],
  incompatible: [
    'this cuda-gdb does not fit the driver',
    "Use a cuda-gdb of the driver's CUDA version, or update the driver.",
  ],
  display: [
    'the GPU drives a display and cannot be halted',
    'Pick another GPU with CUDA_VISIBLE_DEVICES, or debug over ssh with the desktop stopped.',
  ],
  'interface-failed': [
    "the driver's debugger interface has failed",
    "Check that the GPU has free memory, that no other debugger or profiler is using it, and that cuda-gdb is of the driver's CUDA version.",
  ],
};

export function debuggingOff({ heard, faults, versions }: SetupEvidence): Finding | undefined {
  const [fault] = faults;
  if (!heard && !fault) return undefined;
  const [because, advice = fault?.fix ?? ''] = heard && fault?.name !== 'WSL' ? CAUSES[heard.cause] : [];
  return {
    kind: 'other',
    summary: `GPU debugging is off${because ? `: ${because}.` : `. ${fault?.detail}`} Versions: ${versions}`,
    advice,
    evidence: [...(heard ? [`The run printed: ${heard.text}`] : []), ...faults.map(({ detail }) => detail)],
    actions: [{ label: 'Run the doctor', command: 'doctor.open' }],
  };
}
