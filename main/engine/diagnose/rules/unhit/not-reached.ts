import { formatThreadFilter } from '../../../../../common/breakpoint-text';

import type { Cause, RunEvidence } from './evidence';
import { describeRun, kernelsThatRan } from './never-ran';

export function notReached({ breakpoint, inDeviceCode, launches }: RunEvidence): Cause | undefined {
  const { condition, only, place, wasBound } = breakpoint;
  if (!wasBound) return undefined;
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
