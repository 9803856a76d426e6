import type { FindingKind } from '../../../../../protocol/findings';
import type { FaultEvidence } from './evidence';

export interface ExceptionMeaning {
  kind: FindingKind;
  /** Follows "A thread". */
  deed: string;
  advice: string;
  /** The hardware names the lane itself, not only its warp. */
  precise?: true;
}

/** Not an exception to the hardware, which reports it as SIGTRAP. */
export const TRAP = 'Trap';

export const CHECK_BOUNDS =
  'Check the index against the size of the buffer, and that the pointer is device memory that has not been freed.';
const BAD_JUMP = 'Check function pointers and virtual calls: an object or a pointer made on the host is no use here.';
const BAD_CODE = 'Check inline PTX and function pointers, and that the code was built for this GPU.';
const PAST_CLUSTER = "reached outside the shared memory of its cluster's blocks";
const ABSENT_BLOCK = 'used the shared memory of a block that is not running';
const MORE_STACK = 'Bound the recursion, shrink local arrays, or raise cudaLimitStackSize with cudaDeviceSetLimit.';

/** Versions spell and number the exceptions differently, so each is known by its words. The first match counts. */
const MEANINGS: [RegExp, FindingKind, string, string, true?][] = [
  [
    /Assert/i,
    'assert',
    'failed an assertion',
    'Find what gave this thread the values that the assertion rejects.',
    true,
  ],
  [/^Trap$/, 'trap', 'executed a trap', 'The code calls __trap() or abort here: look at the condition above it.', true],
  [/Hardware Stack Overflow/i, 'stack-overflow', 'nested calls or branches too deeply', MORE_STACK],
  [/Stack Overflow|exceeds stack memory/i, 'stack-overflow', 'overflowed its stack', MORE_STACK, true],
  [/Stack Canary/i, 'stack-overflow', 'overwrote its own stack frame', 'Check the indices into local arrays.'],
  [/API Stack/i, 'stack-overflow', 'corrupted its call stack', 'Check the indices into local arrays, and recursion.'],
  [
    /Misaligned Address/i,
    'misaligned-address',
    'used a misaligned address',
    'An access of N bytes needs an address that is a multiple of N. Check pointer casts and byte offsets.',
  ],
  [/Cluster.*range/i, 'shared-overrun', PAST_CLUSTER, 'Check the offset and the block rank given to map_shared_rank.'],
  [
    /Block Not Present/i,
    'shared-overrun',
    ABSENT_BLOCK,
    'Call cluster.sync() before the first use of distributed shared memory, and before any block exits.',
  ],
  [/Out.of.range Register|Misaligned Register/i, 'other', 'used a register that it does not have', BAD_CODE],
  [
    /Out.of.range Address/i,
    'shared-overrun',
    'reached outside its shared or local memory',
    "Check the index, and for extern __shared__ arrays the launch's third argument, which is in bytes.",
  ],
  [/Constant Address/i, 'illegal-address', 'read outside constant memory', 'Check the index into the constant array.'],
  [/Illegal Address|MMU Fault/i, 'illegal-address', 'used an address outside every allocation', CHECK_BOUNDS],
  [
    /Invalid Address Space/i,
    'illegal-address',
    'used an address in the wrong kind of memory',
    'Check the index, and that the pointer is in a space that this operation allows: atomics cannot use local memory.',
  ],
  [/Invalid PC|Misaligned PC|PC Overflow/i, 'other', 'jumped to an address that holds no code', BAD_JUMP],
  [/Illegal Instruction/i, 'other', 'executed an instruction that the GPU rejects', BAD_CODE],
  [/Tensor Memory Leak/i, 'other', 'exited without freeing tensor memory', 'Pair each tcgen05.alloc with a dealloc.'],
  [/Tensor Memory/i, 'illegal-address', 'used tensor memory that it does not own', 'Check its lanes and columns.'],
  [
    /Newer Driver/i,
    'other',
    'made a call that this driver lacks',
    'Update the driver, or build with an older toolkit.',
  ],
  [/Arriv/i, 'other', 'arrived at a barrier that did not expect it', "Check the barrier's count against its arrivals."],
  [/Shared Memory Issue|Poison/i, 'other', 'read damaged shared memory', 'Look for ECC errors with nvidia-smi -q.'],
  [/Atom/i, 'illegal-address', 'made a system-wide atomic on memory that forbids it', 'Use a device-wide atomic.'],
  [/Syscall/i, 'other', 'made a bad call to malloc, free or printf', 'Look for a pointer that is freed twice.', true],
];

/** From 13.1 a stack overflow is a "Device Unknown Exception" that only its message explains. */
export function meaningOf(exception: string, message = ''): ExceptionMeaning {
  const known = (words: string) => MEANINGS.find(([pattern]) => pattern.test(words));
  const match = known(exception) ?? known(message);
  if (match) return { kind: match[1], deed: match[2], advice: match[3], precise: match[4] };
  return {
    kind: 'other',
    deed: `raised the GPU exception "${exception}"`,
    advice: 'Run the program under compute-sanitizer, or with a newer cuda-gdb, which may know this exception.',
  };
}

/** Whether the lane's own address is what is wrong. That of another block of the cluster cannot be judged from here. */
export const blamesAddress = ({ kind, deed }: ExceptionMeaning) =>
  ['illegal-address', 'misaligned-address', 'shared-overrun'].includes(kind) &&
  deed !== PAST_CLUSTER &&
  deed !== ABSENT_BLOCK;

export const meaningOfFault = ({ reallyIs, exceptions, message }: FaultEvidence) =>
  meaningOf(reallyIs ?? exceptions[0] ?? '', message);
