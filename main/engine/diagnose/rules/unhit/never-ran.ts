import { formatPlace } from '../../../../../common/breakpoint-text';
import { baseName } from '../../../../../common/paths';
import { bareName } from '../../../model/launch-stub';
import type { Cause, RunEvidence } from './evidence';

const MAX_NAMED_KERNELS = 8;

export const kernelsThatRan = (launches: NonNullable<RunEvidence['launches']>) => [
  ...new Set(launches.flatMap(({ kernel, failure }) => (kernel && !failure ? bareName(kernel) : []))),
];

export function describeRun(ran: string[]): string {
  if (ran.length === 0) return 'The program launched no kernel.';
  return `The kernels that ran: ${ran.slice(0, MAX_NAMED_KERNELS).join(', ')}${ran.length > MAX_NAMED_KERNELS ? ' and others' : ''}.`;
}

export function neverLaunched({ launches, kernel, inDeviceCode }: RunEvidence): Cause | undefined {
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
export function neverLoaded({ breakpoint, inProgram, inDeviceCode, code }: RunEvidence): Cause | undefined {
  const place = formatPlace(breakpoint.place);
  const compiledIn = inProgram || code?.images.some(({ source }) => source && place.startsWith(`${baseName(source)}:`));
  if (!compiledIn || inDeviceCode === false) return undefined;
  return {
    name: 'never-ran',
    because: 'no kernel that holds this code ever ran',
    advice:
      'Check that a kernel calls it and is launched. In an optimised build the line may have no code: build with -G.',
    evidence: ['The GPU never loaded code for it.'],
  };
}
