import { breakpoints } from '../../../../protocol/breakpoints';
import { type Problem, toProblem, WarplensError } from '../../../../protocol/errors';
import { hasExited, procFile } from '../../hosts/proc';
import type { SessionCore } from '../session-core';
import { restoreCode } from './restore-code';

const HARDWARE = /^(hw|read|acc) /;

/** Undoes what a cuda-gdb that died has left in an attached process. Says what could not be undone, if anything. */
export async function recoverProcess(
  session: SessionCore,
  pid: number,
  wasRunning: boolean,
): Promise<Problem | undefined> {
  const { host } = session;
  const enabled = session.latest(breakpoints).filter(({ enabled }) => enabled);
  const { restored, failed, usesCuda } = await restoreCode(host, pid);
  const problem = (message: string, remedy: string) => toProblem(new WarplensError('debugger-died', message, remedy));
  if (hasExited(await procFile(host, pid, 'status')))
    return problem(`Process ${pid} ended when cuda-gdb did, perhaps at one of its breakpoints.`, 'Start it again.');
  const left = (what: string, remedy: string) =>
    problem(`cuda-gdb ended without detaching from process ${pid}, and ${what}.`, remedy);
  // While the process is stopped, gdb keeps no breakpoint in it.
  if (!wasRunning)
    return usesCuda
      ? left('its work on the GPU is still suspended', 'It will wait for the GPU for ever: end it, and start it again.')
      : undefined;
  const elsewhere = enabled.some(({ locations }) => locations.some(({ address }) => !restored.has(BigInt(address))));
  const dangers = [
    ...(failed.length > 0 ? [`the breakpoints in ${failed.join(', ')}`] : []),
    ...(failed.length === 0 && elsewhere ? ['the breakpoints in kernels or generated code'] : []),
    ...(enabled.some(({ place }) => place.kind === 'other' && HARDWARE.test(place.text))
      ? ['a hardware watchpoint or breakpoint']
      : []),
  ];
  if (dangers.length === 0) return undefined;
  return left(
    `${dangers.join(' and ')} could not be taken out`,
    'It will hang or die of SIGTRAP when it reaches one. Have it save its work, and start it again.',
  );
}
