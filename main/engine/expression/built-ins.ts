import { type Dim3, WARP_SIZE } from '../../../protocol/coordinates';
import type { TypedValues } from '../../../protocol/typed-values';
import type { Block, GpuState } from '../model/gpu-state';
import { numberType, type Type } from '../model/type';

const DIM3: Type = {
  kind: 'struct',
  size: 12,
  members: ['x', 'y', 'z'].map((name, axis) => ({ name, offset: 4 * axis, type: numberType('u32') })),
};

/** As in cuda-gdb, a launch without clusters has zeros for them. */
const NONE: Dim3 = [0, 0, 0];

const VECTORS = {
  threadIdx: ({ firstCell, kernel: { block } }: Block, cell: number): Dim3 => {
    const row = Math.floor((cell - firstCell) / block[0]);
    return [(cell - firstCell) % block[0], row % block[1], Math.floor(row / block[1])];
  },
  blockIdx: ({ index }: Block) => index,
  blockDim: ({ kernel }: Block) => kernel.block,
  gridDim: ({ kernel }: Block) => kernel.grid,
  clusterIdx: ({ clusterIndex }: Block) => clusterIndex ?? NONE,
  clusterDim: ({ kernel }: Block) => kernel.cluster ?? NONE,
};

export type BuiltIn = keyof typeof VECTORS | 'warpSize';

export const isBuiltIn = (name: string): name is BuiltIn => name === 'warpSize' || Object.hasOwn(VECTORS, name);

export function builtIn(name: BuiltIn, { warps }: GpuState, cells: Uint32Array): TypedValues<Type> {
  const known = new Uint8Array(cells.length);
  if (name === 'warpSize')
    return {
      type: numberType('i32'),
      bytes: new Uint8Array(new Int32Array(cells.length).fill(WARP_SIZE).buffer),
      known,
    };
  const words = new Uint32Array(3 * cells.length);
  const vectorOf = VECTORS[name];
  for (let at = 0; at < cells.length; at++) {
    const cell = cells[at] as number;
    const block = warps[cell >> 5]?.block;
    const vector = block ? vectorOf(block, cell) : NONE;
    for (let axis = 0; axis < 3; axis++) words[3 * at + axis] = vector[axis] as number;
  }
  return { type: DIM3, bytes: new Uint8Array(words.buffer), known };
}
