// Frameworks cut tensors out of large blocks, and to memcheck an overrun inside a block is no overrun.
import type { Finding } from '../../../../protocol/findings';
import type { SanitizerRecord } from './records';

const POOLS_OFF = {
  PYTORCH_NO_CUDA_MEMORY_CACHING: '1',
  XLA_PYTHON_CLIENT_ALLOCATOR: 'platform',
  TF_GPU_ALLOCATOR: 'cuda_malloc',
};

/** The variables that give each tensor its own allocation. One that the user has set or removed is left alone. */
export const withoutPools = (env: Record<string, string | null>): Record<string, string> =>
  Object.fromEntries(Object.entries(POOLS_OFF).filter(([name]) => !(name in env)));

const NOT_WHILE_CAPTURING = 900;
/** What PyTorch says when torch.compile's graphs, or another process, want a tensor that is in no pool. */
const NOT_IN_POOL = /not allocated in pool|RuntimeError: invalid device pointer/;

const allocatesWhileCapturing = ({ what, hostStack }: SanitizerRecord) =>
  what.result === NOT_WHILE_CAPTURING &&
  /Malloc|Free/.test(what.api ?? '') &&
  hostStack?.frame.some(({ module }) => module?.includes('libc10_cuda'));

/** Whether a program has failed because `added` took PyTorch's pool away, as one that captures a CUDA graph does. */
export const needsPool = (added: Record<string, string>, records: SanitizerRecord[], output: string) =>
  'PYTORCH_NO_CUDA_MEMORY_CACHING' in added && (NOT_IN_POOL.test(output) || records.some(allocatesWhileCapturing));

export const RAN_WITH_POOL: Finding = {
  kind: 'other',
  note: true,
  summary:
    'The program needs PyTorch’s memory pool, so it was run again with it, and an overrun that stays inside the pool went unseen.',
  advice: 'To check each tensor’s bounds, run it without CUDA graphs and without sharing tensors between processes.',
  evidence: ['It failed when each tensor had its own allocation.'],
};

export const INPUT_WAS_USED =
  'The first run took the standard input, so the second had none: pass --env PYTORCH_NO_CUDA_MEMORY_CACHING=0.';
