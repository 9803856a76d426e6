import type { PooledTensor } from '../protocol/trace';
import { formatCount } from './counts';

/** Such as "4,096-byte float32[8, 128] tensor". Without a shape only the allocator's rounded size is known. */
export const tensorName = ({ bytes, dtype, shape }: Pick<PooledTensor, 'bytes' | 'dtype' | 'shape'>) =>
  `${formatCount(bytes)}-byte ${shape ? `${dtype}[${shape.join(', ')}] tensor` : 'PyTorch block'}`;
