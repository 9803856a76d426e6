import { formatDim3, volume } from '../../../common/coordinates';
import { formatCount, plural } from '../../../common/counts';
import { formatLocation } from '../../../common/paths';
import { hex } from '../model/address';
import { CUDA_ERRORS, NOT_READY, STICKY_ERRORS } from '../model/cuda-errors';
import { RESULT_NAMES } from './result-names';
import { placeOf } from './sites';
import { MAX_SUSPECTS, suspectLaunches, suspectName } from './suspects';
import type { LaunchRecord, Trace } from './trace';
import { firstFault } from './verdicts';

export interface Explanation {
  explanation: string;
  advice: string;
}

function explainFault(trace: Trace, call: number, what: string): Explanation {
  const first = firstFault(trace) ?? call;
  const suspects = suspectLaunches(trace);
  const latest = trace.launchOf(suspects[0] ?? -1);
  const culprit = !latest
    ? 'an earlier kernel'
    : suspects.length === 1
      ? `launch ${latest.number}, ${suspectName(trace, suspects[0] ?? -1)},`
      : `one of the ${formatCount(suspects.length)}${suspects.length === MAX_SUSPECTS ? ' or more' : ''} launches up to ${latest.number} (${suspectName(trace, suspects[0] ?? -1)})`;
  const seen =
    call === first ? 'this call only reports it' : `every call has failed since ${trace.functionOf(first).name}`;
  return {
    explanation: `${culprit} ${what}; ${seen}`,
    advice: 'Debug the program, or run warplens report, to stop on the faulting line.',
  };
}

const MAX_BLOCK = [1024, 1024, 64];
const MAX_GRID = [2 ** 31 - 1, 65535, 65535];
const MAX_THREADS = 1024;

function explainLaunch(trace: Trace, { grid, block, shared, kernel }: LaunchRecord): Explanation | undefined {
  const limits = trace.kernels.get(kernel)?.limits;
  const threads = volume(block);
  const smaller = 'Use smaller blocks, and more of them.';
  const over = (size: number[], most: number[]) => size.findIndex((extent, axis) => extent > (most[axis] ?? 0));
  if (threads === 0 || volume(grid) === 0) {
    return {
      explanation: `the ${threads === 0 ? `block ${formatDim3(block)}` : `grid ${formatDim3(grid)}`} is empty`,
      advice: 'Round the division up, and skip the launch when there is no work.',
    };
  }
  if (threads > MAX_THREADS)
    return { explanation: `${formatCount(threads)} threads in a block, and the limit is 1,024`, advice: smaller };
  for (const [what, size, most] of [['block', block, MAX_BLOCK] as const, ['grid', grid, MAX_GRID] as const]) {
    const axis = over(size, most);
    if (axis < 0) continue;
    return {
      explanation: `the ${what} is ${formatCount(size[axis] ?? 0)} in ${'xyz'[axis]}, and the limit is ${formatCount(most[axis] ?? 0)}`,
      advice: 'Put the long dimension in x.',
    };
  }
  if (limits && threads > limits.maxThreads) {
    return {
      explanation: `${formatCount(threads)} threads in a block, and this kernel, with ${limits.registers} registers a thread, allows ${formatCount(limits.maxThreads)}`,
      advice: `${smaller} Or set __launch_bounds__ to the block size.`,
    };
  }
  if (limits && shared > limits.maxDynamicShared) {
    return {
      explanation: `${plural(shared, 'byte')} of dynamic shared memory, and this kernel’s limit is ${formatCount(limits.maxDynamicShared)}`,
      advice: 'Raise cudaFuncAttributeMaxDynamicSharedMemorySize with cudaFuncSetAttribute, or use less.',
    };
  }
}

/** How far back the record of an event is looked for. */
const EVENT_LOOK_BACK = 20_000;

function explainElapsedTime(trace: Trace, call: number): Explanation | undefined {
  const end = trace.droppedCalls === 0 ? trace.word(call, 'end') : undefined;
  for (let earlier = call - 1; end !== undefined && earlier >= Math.max(0, call - EVENT_LOOK_BACK); earlier--) {
    const { name, role } = trace.functionOf(earlier);
    const aboutEnd = name.startsWith('cuEvent') && trace.word(earlier, 'event') === end;
    // Something did wait, so it is the start event, or another stream, that is not finished.
    if (role === 'wait' && (aboutEnd || !name.startsWith('cuEvent'))) return undefined;
    if (!aboutEnd || !name.startsWith('cuEventRecord')) continue;
    const { location } = placeOf(trace, trace.site.at(earlier));
    return {
      explanation: `nothing waited for the end event${location ? `, recorded at ${formatLocation(location)}` : ''}`,
      advice: 'Call cuEventSynchronize or cudaEventSynchronize on the end event first.',
    };
  }
}

function explainMemory(trace: Trace, call: number): Explanation | undefined {
  const { role, parameters } = trace.functionOf(call);
  const bytes = trace.word(call, 'bytes');
  const advice = CUDA_ERRORS[trace.result.at(call)]?.[1] ?? '';
  if (role === 'alloc' && trace.result.at(call) === 2 && bytes !== undefined)
    return { explanation: `the device has no room for ${plural(Number(bytes), 'byte')}`, advice };
  if (trace.result.at(call) !== 1 || trace.droppedEssentials > 0) return undefined;
  for (const { name } of parameters.filter(({ type }) => type === 'p')) {
    const address = trace.word(call, name) ?? 0n;
    const holder = trace.allocations.holding(address, call);
    const freed = trace.allocations.all.findLast((old) => old.start === address && (old.freedBy ?? call) < call);
    if (!holder && freed?.freedBy !== undefined) {
      const { location } = placeOf(trace, trace.site.at(freed.freedBy));
      const where = location ? ` at ${formatLocation(location)}` : '';
      return { explanation: `${hex(address)} was already freed${where}`, advice: 'Free it once, after its last use.' };
    }
    if (!holder) continue;
    const room = holder.start + BigInt(holder.bytes) - address;
    if (role === 'free' && address !== holder.start) {
      const explanation = `${hex(address)} is ${plural(Number(address - holder.start), 'byte')} into an allocation`;
      return { explanation, advice: 'Free the pointer that the allocation returned.' };
    }
    if (role === 'copy' && bytes !== undefined && bytes > room) {
      const explanation = `${plural(Number(bytes), 'byte')} do not fit the ${formatCount(Number(room))} allocated at its ${name}`;
      return { explanation, advice: 'Sizes are in bytes: check both the allocation’s and this call’s.' };
    }
  }
}

const MAX_MATCHED_FAILURES = 5000;

/** The driver's log gives its reasons in order, so the nth failure of a kind has the nth reason. */
export function driverReason(trace: Trace, call: number): string | undefined {
  const { name } = trace.functionOf(call);
  const result = trace.result.at(call);
  const reasons = (trace.notes.reasons.size > 0 ? trace.notes : trace.faults).reasons.get(`${name} ${result}`) ?? [];
  if (new Set(reasons).size <= 1) return reasons[0] || undefined;
  if (trace.failures.length > MAX_MATCHED_FAILURES) return undefined;
  const alike = trace.failures
    .toArray()
    .filter((other) => trace.result.at(other) === result && trace.functionOf(other).name === name);
  return (alike.length === reasons.length && reasons[alike.indexOf(call)]) || undefined;
}

function explainFromLog(trace: Trace, call: number): Explanation | undefined {
  if (trace.notes.origin === 'events') return undefined;
  const [result, launch] = [trace.result.at(call), trace.launchOf(call)];
  if (launch?.graph === false && [1, 701].includes(result)) return explainLaunch(trace, launch);
  const isElapsedTime = trace.functionOf(call).name === 'cuEventElapsedTime' && result === NOT_READY;
  return isElapsedTime ? explainElapsedTime(trace, call) : explainMemory(trace, call);
}

/** Why a call failed, as a clause that can follow a colon. */
export function explain(trace: Trace, call: number): Explanation {
  const result = trace.result.at(call);
  const fault = STICKY_ERRORS[result];
  if (fault) return explainFault(trace, call, fault[1]);
  const named = RESULT_NAMES[result]?.toLowerCase().replaceAll('_', ' ') ?? `error ${result}`;
  const [meaning, advice] = CUDA_ERRORS[result] ?? [named, 'Look the result up in the CUDA driver API’s manual.'];
  return explainFromLog(trace, call) ?? { explanation: driverReason(trace, call) ?? meaning, advice };
}
