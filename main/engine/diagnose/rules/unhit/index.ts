import { formatPlace, formatThreadFilter } from '../../../../../common/breakpoint-text';
import { baseName } from '../../../../../common/paths';
import type { Breakpoint } from '../../../../../protocol/breakpoints';
import { describeGpu } from '../../doctor/checks';
import { archFlags, DEBUG_FLAGS, type DeviceCode, describeArchs, runsOn } from '../../doctor/device-code';
import type { Gpu } from '../../doctor/machine';

/** What is known of a breakpoint before the run. */
export interface BuildEvidence {
  breakpoint: Breakpoint;
  /** Whether its line is in device code. Undefined if that cannot be told. */
  inDeviceCode?: boolean;
  /** Whether the program's host debug information has this file or function. */
  inProgram: boolean;
  code?: DeviceCode;
  gpus: Gpu[];
  /** The finding that GPU debugging is off, if there is one. */
  off?: { summary: string; advice: string };
}

export interface RunEvidence extends BuildEvidence {
  /** Why the breakpoint was refused, such as a condition that is not valid. */
  refusal?: string;
  /** The kernel whose own line it is on, not that of a function that kernels call. */
  kernel?: string;
  sourceChanged: boolean;
  /** Undefined if launches were not followed. `kernel` is not known of every failed one. */
  launches?: { kernel?: string; failure?: string }[];
}

export interface Cause {
  name:
    | 'debugging-off'
    | 'no-code-for-gpu'
    | 'no-debug-info'
    | 'refused'
    | 'source-differs'
    | 'launch-failed'
    | 'never-ran'
    | 'not-reached';
  /** Ends the sentence "The breakpoint was not hit: …". */
  because: string;
  advice: string;
  evidence: string[];
}

const NO_IMAGE = /NO_BINARY_FOR_GPU|NoKernelImage|no kernel image/;
const MAX_NAMED_KERNELS = 8;

/** Makes "void ns::matmul<16>(Matrix)" "matmul". */
export const bareName = (name: string) =>
  /(\w+)\s*(?:[<(]|$)/.exec(name.replaceAll('(anonymous namespace)', ''))?.[1] ?? name;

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

/** Why a breakpoint had no hit in a run that has ended. */
export function causeAfterRun(evidence: RunEvidence): Cause {
  const { breakpoint, refusal, sourceChanged, inDeviceCode, inProgram, code } = evidence;
  const obstacle = obstacleBeforeRun(evidence);
  if (obstacle) return obstacle;
  if (sourceChanged) {
    return {
      name: 'source-differs',
      because: 'the source has changed since the program was built, so the line may not be the one that ran',
      advice: 'Build the program again.',
      evidence: ['The source file was changed after the build.'],
    };
  }
  if (refusal) return { name: 'refused', because: 'it cannot stop there', advice: refusal, evidence: [] };
  const inHostCode = inDeviceCode === false;
  const fromLaunches = inHostCode ? undefined : failedLaunch(evidence);
  if (fromLaunches) return fromLaunches;
  if (breakpoint.wasBound) return neverLaunched(evidence) ?? notReached(evidence);
  if (!inDeviceCode && code && !code.hostDebugInfo && breakpoint.place.kind === 'line') {
    return {
      name: 'no-debug-info',
      because: 'the program has no debug information for that line',
      advice: 'Build with -g, and with -G too for lines of kernels.',
      evidence: ['The program was built without -g, and no library that it loaded has this line.'],
    };
  }
  const compiledIn =
    inProgram ||
    code?.images.some(({ source }) => source && formatPlace(breakpoint.place).startsWith(`${baseName(source)}:`));
  return (compiledIn && !inHostCode ? neverLoaded(evidence) : neverLaunched(evidence)) ?? notInProgram(breakpoint);
}

function failedLaunch({ launches = [], kernel, breakpoint, gpus }: RunEvidence): Cause | undefined {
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

const kernelsThatRan = (launches: NonNullable<RunEvidence['launches']>) => [
  ...new Set(launches.flatMap(({ kernel, failure }) => (kernel && !failure ? bareName(kernel) : []))),
];

function describeRun(ran: string[]): string {
  if (ran.length === 0) return 'The program launched no kernel.';
  return `The kernels that ran: ${ran.slice(0, MAX_NAMED_KERNELS).join(', ')}${ran.length > MAX_NAMED_KERNELS ? ' and others' : ''}.`;
}

function neverLaunched({ launches, kernel, inDeviceCode }: RunEvidence): Cause | undefined {
  if (!launches || !(kernel || inDeviceCode)) return undefined;
  const ran = kernelsThatRan(launches);
  if (kernel ? ran.includes(kernel) : ran.length > 0) return undefined;
  return {
    name: 'never-ran',
    because: kernel ? `the kernel ${kernel} never ran` : 'no kernel ran',
    advice: 'Check the arguments and the host code that lead to the launch: set a breakpoint on it.',
    evidence: [describeRun(ran)],
  };
}

/** The driver loads a kernel only when it is launched. */
const neverLoaded = (evidence: RunEvidence): Cause =>
  neverLaunched(evidence) ?? {
    name: 'never-ran',
    because: 'no kernel that holds this code ever ran',
    advice:
      'Check that a kernel calls it and is launched. In an optimised build the line may have no code: build with -G.',
    evidence: ['The GPU never loaded code for it.'],
  };

const notInProgram = ({ place }: Breakpoint): Cause => ({
  name: 'source-differs',
  because: `no code that the program loaded has this ${place.kind === 'line' ? 'line' : 'function'}`,
  advice:
    place.kind === 'line' && place.file.endsWith('.py')
      ? 'Check that this kernel is launched, and compiled with line information: Numba needs lineinfo=True or debug=True.'
      : 'Check the name, that the program was built from this very source, and that it was built with -g -G.',
  evidence: ['The breakpoint never bound, in the program, a library or a kernel.'],
});

function notReached({ breakpoint: { condition, only, place }, inDeviceCode, launches }: RunEvidence): Cause {
  const filter = [only && formatThreadFilter(only), condition].filter(Boolean).join(' and ');
  const what = place.kind === 'line' ? 'line' : 'place';
  if (inDeviceCode && launches?.some(({ failure }) => failure)) {
    return {
      name: 'not-reached',
      because: `the ${what} was not reached, or cuda-gdb ran past it while a launch failed`,
      advice: 'Fix the failed launch, and run again.',
      evidence: ['The breakpoint was bound to code.', describeRun(kernelsThatRan(launches))],
    };
  }
  return {
    name: 'not-reached',
    because: `the ${what} was not reached${filter ? ` with its condition true (${filter})` : ''}${inDeviceCode && !launches ? ', or its kernel did not run (not every launch was seen)' : ''}`,
    advice: filter
      ? 'Loosen the condition.'
      : 'Set a breakpoint earlier, or in a caller, and step to see which way it goes.',
    evidence: [
      'The breakpoint was bound to code.',
      ...(inDeviceCode && launches ? [describeRun(kernelsThatRan(launches))] : []),
    ],
  };
}
