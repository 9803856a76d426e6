import { baseName } from '../../../../../common/paths';
import { describeGpu } from '../../doctor/checks';
import { archFlags, DEBUG_FLAGS, describeArchs, runsOn } from '../../doctor/device-code';

import type { BuildEvidence, Cause, RunEvidence } from './evidence';

/** What keeps a breakpoint from ever binding, where the program's file and the machine show it. */
export function obstacleBeforeRun(evidence: BuildEvidence): Cause | undefined {
  const { breakpoint, inDeviceCode, inProgram, code, gpus, off } = evidence;
  // A device function of one line binds to its host stub, so having been bound proves nothing of the program's own.
  if (inDeviceCode === false || (breakpoint.wasBound && !(inDeviceCode && inProgram))) return undefined;
  if (off)
    return { name: 'debugging-off', because: 'GPU debugging is off', advice: off.advice, evidence: [off.summary] };
  // A file that the program's debug information lacks may belong to a library, which was built in its own way.
  if (!code?.complete || code.images.length === 0 || (code.hostDebugInfo && !inProgram)) return undefined;
  const file = breakpoint.place.kind === 'line' ? baseName(breakpoint.place.file) : undefined;
  const own = code.images.filter(({ source }) => source && baseName(source) === file);
  const candidates = own.length > 0 ? own : code.images;
  const plain = code.images.filter(({ debugInfo }) => debugInfo === 'none').length;
  // A header's code is in the images of the files that include it.
  const lacksLines =
    file && own.length === 0 && (file.endsWith('.cu') && inProgram ? plain > 0 : plain === code.images.length);
  const [gpu] = gpus;
  if (gpu?.arch && !gpus.some(({ arch }) => !arch || candidates.some((image) => runsOn(image, arch)))) {
    return {
      name: 'no-code-for-gpu',
      because: `the program has no code for this GPU (sm_${gpu.arch}), so the kernel cannot run`,
      advice: `Build with ${archFlags(gpu.arch)}${lacksLines ? `, and with ${DEBUG_FLAGS}` : ''}.`,
      evidence: [`Its device code is built for ${describeArchs(candidates)}.`, `The GPU is ${describeGpu(gpu)}.`],
    };
  }
  if (!lacksLines) return undefined;
  return {
    name: 'no-debug-info',
    because: 'the program has no device debug information for that line',
    advice: `Build with ${DEBUG_FLAGS}.`,
    evidence: [`Its device code (${describeArchs(code.images)}) was built with neither -G nor -lineinfo for ${file}.`],
  };
}

export function noHostDebugInfo({ breakpoint, inDeviceCode, code }: RunEvidence): Cause | undefined {
  if (inDeviceCode || !code || code.hostDebugInfo || breakpoint.place.kind !== 'line' || breakpoint.wasBound)
    return undefined;
  return {
    name: 'no-debug-info',
    because: 'the program has no debug information for that line',
    advice: 'Build with -g, and with -G too for lines of kernels.',
    evidence: ['The program was built without -g, and no library that it loaded has this line.'],
  };
}
