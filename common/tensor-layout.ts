import type { AddressSpace } from '../protocol/coordinates';
import type { FileReference, Layout } from '../protocol/memory';
import { DTYPE_BYTES } from './dtypes';
import { baseName } from './paths';

/** Whether the space belongs to one thread, block or kernel, so that reading it needs a GPU thread in focus. */
export const followsFocus = (space: AddressSpace) => ['shared', 'local', 'parameter'].includes(space);

export const elementCount = (shape: number[]) => shape.reduce((product, size) => product * size, 1);

export const rowMajorStrides = (shape: number[]) => shape.map((_, axis) => elementCount(shape.slice(axis + 1)));

/** An element's index along each axis. */
export const indicesOf = (shape: number[], element: number) =>
  rowMajorStrides(shape).map((stride, axis) => Math.floor(element / stride) % (shape[axis] ?? 1));

/** How many elements from the start of the buffer an element lies. */
export const placeOf = ({ shape, strides, offset }: Pick<Layout, 'shape' | 'strides' | 'offset'>, element: number) =>
  indicesOf(shape, element).reduce((place, at, axis) => place + at * (strides[axis] ?? 0), offset);

export const addressOf = (layout: Layout, element: number) =>
  BigInt(layout.address) + BigInt(Math.floor(placeOf(layout, element) * DTYPE_BYTES[layout.dtype]));

export const formatShape = (shape: number[]) => shape.join('×');
export const formatIndices = (shape: number[], element: number) => `[${indicesOf(shape, element).join(', ')}]`;

export const referenceName = ({ path, array }: FileReference) => `${array ? `${array} in ` : ''}${baseName(path)}`;
