import { bareName } from '../../../model/launch-stub';
import { archFlags } from '../../doctor/device-code';
import type { Cause, RunEvidence } from './evidence';

const NO_IMAGE = /NO_BINARY_FOR_GPU|NoKernelImage|no kernel image/;

export function failedLaunch({
  launches = [],
  kernel,
  breakpoint,
  gpus,
  inDeviceCode,
}: RunEvidence): Cause | undefined {
  if (inDeviceCode === false) return undefined;
  const mine = launches.filter((launch) => !kernel || !launch.kernel || bareName(launch.kernel) === kernel);
  const failure = mine.find((launch) => launch.failure)?.failure;
  if (!failure || mine.some((launch) => !launch.failure)) return undefined;
  // A launch without a name may be another kernel's. The driver loads a kernel when its launch is tried.
  if (!breakpoint.wasBound && !NO_IMAGE.test(failure) && !mine.some((launch) => launch.kernel)) return undefined;
  const evidence = [`The launch failed: ${failure}`];
  if (NO_IMAGE.test(failure) && !breakpoint.wasBound) {
    const arch = gpus[0]?.arch;
    const advice = `Build it with ${arch ? archFlags(arch) : '-arch=native'}.`;
    return {
      name: 'no-code-for-gpu',
      because: 'the kernel has no code for this GPU, so it never ran',
      advice,
      evidence,
    };
  }
  return {
    name: 'launch-failed',
    because: kernel ? `the launch of ${kernel} failed, so it never ran` : 'every launch failed',
    advice: 'Fix the launch, and check cudaGetLastError() after it.',
    evidence,
  };
}
