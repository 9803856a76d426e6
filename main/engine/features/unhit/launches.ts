import type { Session } from '../../session';
import type { RunEvidence } from './diagnose';

const LAUNCH = /^\[Launch of CUDA Kernel \d+ \((.*)<<</s;
const FAILURE = /API error detected: (cu(?:da)?Launch\w+ returned .*)/;
const MAX_KEPT = 1000;

/** Collects the kinds of launch that cuda-gdb tells of. */
export function followLaunches(session: Session): () => RunEvidence['launches'] {
  const launches = new Map<string, { kernel?: string; failure?: string }>();
  session.on('record', (record) => {
    if (!('text' in record) || launches.size >= MAX_KEPT) return;
    const [kernel, failure] = [LAUNCH, FAILURE].map((pattern) => pattern.exec(record.text)?.[1]);
    if (kernel ?? failure) launches.set(`${kernel} ${failure}`, { kernel, failure });
  });
  return () => (launches.size > 0 ? [...launches.values()] : undefined);
}
