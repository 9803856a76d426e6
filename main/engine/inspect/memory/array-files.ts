import { stat } from 'node:fs/promises';
import { DTYPE_BYTES } from '../../../../common/dtypes';
import { elementCount, formatShape, rowMajorStrides } from '../../../../common/tensor-layout';
import type { Dtype } from '../../../../protocol/dtypes';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import type { ListedArray } from '../../../../protocol/memory';
import { readLocalFile } from '../../hosts/local';
import { describeFile, identifyHeader } from '../../workspace/file-kind';
import { explainFileError } from '../../workspace/user-files';
import { type ArrayFile, MAX_HEADER_BYTES, nativeElements, parseNpyHeader, type StoredArray } from './npy';
import { npzArrays } from './npz';
import { type Loader, Pages } from './pages';
import { safetensorsArrays } from './safetensors';
import { Tensor } from './tensor';

const NAMES_IN_A_MESSAGE = 20;
const HOW_TO_SAVE = 'Save the array with numpy.save, numpy.savez or safetensors.';

const statOf = (path: string) => stat(path, { bigint: true }).catch(explainFileError(`${path} cannot be read`));

/** Changes when the file does, even if its size and time are kept, as `cp -p` can. */
export async function fileVersion(path: string): Promise<string> {
  const { ino, size, mtimeNs, ctimeNs } = await statOf(path);
  return `${ino} ${size} ${mtimeNs} ${ctimeNs}`;
}

/** By content. The one array of a `.npy` file has an empty name. */
async function arraysIn(path: string): Promise<ArrayFile> {
  const info = await statOf(path);
  if (!info.isFile()) throw new WarplensError('bad-input', `${path} is not a file.`, HOW_TO_SAVE);
  const size = Number(info.size);
  const read = (offset: number, length: number) => readLocalFile(path, offset, length);
  const start = await read(0, MAX_HEADER_BYTES);
  const kind = identifyHeader(start);
  if (kind === 'npy') return new Map([['', async () => ({ header: parseNpyHeader(start, size, path), read })]]);
  if (kind === 'npz') return npzArrays(path);
  if (kind === 'safetensors') return safetensorsArrays(path, size);
  const what = kind === 'archive' ? 'an archive of another kind, such as torch.save writes' : describeFile(kind);
  throw new WarplensError('bad-input', `${path} is ${what}, not a .npy, .npz or safetensors file.`, HOW_TO_SAVE);
}

export async function listArrays(path: string): Promise<ListedArray[]> {
  const listed: ListedArray[] = [];
  for (const [name, open] of await arraysIn(path)) {
    const detail = await open().then(
      ({ header: { shape, dtype, itemBytes } }) => `${formatShape(shape) || '1'} ${dtype ?? `of ${itemBytes} bytes`}`,
      (error) => toProblem(error).message,
    );
    listed.push({ name, detail });
  }
  return listed;
}

/** A file's only array needs no name. */
export async function openArray(path: string, name?: string): Promise<StoredArray> {
  const arrays = await arraysIn(path);
  const names = [...arrays.keys()];
  const open = arrays.get(name ?? (names.length === 1 ? names.join() : ''));
  if (open) return open();
  if (names.length === 0) throw new WarplensError('bad-input', `${path} holds no arrays.`, HOW_TO_SAVE);
  if (arrays.has('')) throw new WarplensError('bad-input', `The array in ${path} has no name.`, 'Leave out the name.');
  const more = names.length > NAMES_IN_A_MESSAGE ? `, and ${names.length - NAMES_IN_A_MESSAGE} more` : '';
  throw new WarplensError(
    'bad-input',
    `${path} holds ${name === undefined ? 'several arrays' : `no array called ${name}`}.`,
    `Choose one; on the command line, with --array NAME: ${names.slice(0, NAMES_IN_A_MESSAGE).join(', ')}${more}.`,
  );
}

/** Reads lazily. Raw bytes are taken to be of `rawDtype`, if they have its size. */
export function storedTensor(path: string, { header, read }: StoredArray, rawDtype: Dtype): Tensor {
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
        const bytes = await read(header.dataOffset + offset * widening, length * widening);
        if (bytes.length < length * widening) throw new WarplensError('storage', `${path} changed while it was read.`);
        return { bytes: nativeElements(header, bytes), holes: [] };
      }),
    );
  const strides = header.fortranOrder ? rowMajorStrides(shape.toReversed()).reverse() : rowMajorStrides(shape);
  return new Tensor({ dtype, shape, strides, offset: 0 }, new Pages(elementCount(shape) * size, size, loader));
}
