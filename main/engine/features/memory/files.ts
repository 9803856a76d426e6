import { stat } from 'node:fs/promises';
import { DTYPE_BYTES, type Dtype, elementText } from '../../../../protocol/dtypes';
import { WarplensError } from '../../../../protocol/errors';
import { elementCount, formatIndices, rowMajorStrides } from '../../../../protocol/layout';
import { explainFileError, type Output, readPart, replaceFile } from '../../user-files';
import { MAX_HEADER_BYTES, type NpyHeader, nativeElements, npyHeader, parseNpyHeader, savedDtype } from './npy';
import { type Loader, Pages } from './pages';
import { assertWithinLimit, type Block, everything, isReadable, type Job, scan } from './scan';
import { Tensor } from './tensor';

/** `version` changes when the file does. */
export async function readNpyHeader(path: string): Promise<NpyHeader & { version: string }> {
  const info = await stat(path).catch(explainFileError(`${path} cannot be read`));
  if (!info.isFile()) throw new WarplensError('bad-input', `${path} is not a file.`, 'Name a .npy file.');
  const header = parseNpyHeader(await readPart(path, 0, MAX_HEADER_BYTES), info.size, path);
  return { ...header, version: `${info.size} ${info.mtimeMs}` };
}

/** Reads lazily. Raw bytes are taken to be of `rawDtype`, if they have its size. */
export function npyTensor(path: string, header: NpyHeader, rawDtype: Dtype): Tensor {
  const { dtype = rawDtype, shape, itemBytes } = header;
  const size = DTYPE_BYTES[dtype];
  if (!header.dtype && size !== itemBytes) {
    const message = `${path} holds untyped ${itemBytes}-byte elements, which cannot be ${dtype}.`;
    throw new WarplensError('bad-input', message, "Convert it with astype('float32').");
  }
  if (elementCount(shape) === 0) throw new WarplensError('bad-input', `${path} holds no elements.`);
  const widening = itemBytes / size;
  const loader: Loader = (extents) =>
    Promise.all(
      extents.map(async ({ offset, length }) => {
        const bytes = await readPart(path, header.dataOffset + offset * widening, length * widening);
        if (bytes.length < length * widening) throw new WarplensError('storage', `${path} changed while it was read.`);
        return { bytes: nativeElements(header, bytes), holes: [] };
      }),
    );
  const strides = header.fortranOrder ? rowMajorStrides(shape.toReversed()).reverse() : rowMajorStrides(shape);
  return new Tensor({ dtype, shape, strides, offset: 0 }, new Pages(elementCount(shape) * size, size, loader));
}

/** A file has no way to say "unreadable", and zeros would be a lie. */
export function assertReadable(block: Block, shape: number[]): void {
  const at = block.flagged ? block.values.findIndex((_, at) => !isReadable(block, at)) : -1;
  if (at < 0) return;
  const message = `Element ${formatIndices(shape, block.start + at)} cannot be read. ${block.reason}`;
  throw new WarplensError('refused', message, 'Narrow the shape or the slice to the readable part.');
}

export async function exportTo(output: Output, job: Job): Promise<void> {
  const { tensor } = job;
  const { dtype, shape } = tensor;
  assertWithinLimit(tensor.cost(tensor.count));
  const npy = ({ values, bytes }: Block) =>
    savedDtype(dtype) === dtype
      ? bytes.subarray(0, values.length * DTYPE_BYTES[dtype])
      : new Uint8Array(new Float32Array(values).buffer);
  const width = shape.length > 1 ? (shape.at(-1) ?? 1) : 1;
  const csv = ({ values, bytes, start }: Block) =>
    Array.from(values, (_, at) => `${elementText(dtype, bytes, at)}${(start + at + 1) % width ? ',' : '\n'}`).join('');
  await replaceFile(output, async (file) => {
    if (output.kind === 'npy') await file.appendFile(npyHeader(savedDtype(dtype), shape));
    await scan(job, everything(tensor), (block) => {
      assertReadable(block, shape);
      return file.appendFile(output.kind === 'npy' ? npy(block) : csv(block));
    });
  });
}
