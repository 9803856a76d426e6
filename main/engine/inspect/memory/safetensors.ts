import { z } from 'zod';
import { DTYPE_BYTES } from '../../../../common/dtypes';
import { elementCount } from '../../../../common/tensor-layout';
import { index } from '../../../../protocol/coordinates';
import type { Dtype } from '../../../../protocol/dtypes';
import { WarplensError } from '../../../../protocol/errors';
import { readLocalFile } from '../../hosts/local';
import type { ArrayFile, StoredArray } from './npy';

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
const SAVE_AGAIN = 'Save it again with safetensors.';

const DTYPES = new Map<string, Dtype>(
  Object.entries({
    ...{ F64: 'f64', F32: 'f32', F16: 'f16', BF16: 'bf16', F8_E4M3: 'e4m3', F8_E5M2: 'e5m2', C64: 'c64', BOOL: 'bool' },
    ...{ I64: 'i64', I32: 'i32', I16: 'i16', I8: 'i8', U64: 'u64', U32: 'u32', U16: 'u16', U8: 'u8' },
  } as const),
);

const entrySchema = z.object({ dtype: z.string(), shape: z.array(index), data_offsets: z.tuple([index, index]) });

export async function safetensorsArrays(path: string, fileBytes: number): Promise<ArrayFile> {
  const refuse = (cause: string) => new WarplensError('bad-input', `${path} ${cause}.`, SAVE_AGAIN);
  const headerBytes = (await readLocalFile(path, 0, 4)).readUInt32LE();
  const dataStart = 8 + headerBytes;
  if (dataStart > fileBytes) throw refuse('is cut short');
  if (headerBytes > MAX_HEADER_BYTES) throw refuse('has too long a header');
  const text = (await readLocalFile(path, 8, headerBytes)).toString();
  let entries: Record<string, z.infer<typeof entrySchema>>;
  try {
    const { __metadata__, ...tensors } = JSON.parse(text);
    entries = z.record(z.string(), entrySchema).parse(tensors);
  } catch {
    throw refuse('has a damaged header');
  }
  const open = async (name: string, entry: z.infer<typeof entrySchema>): Promise<StoredArray> => {
    const {
      shape,
      data_offsets: [begin, end],
    } = entry;
    const dtype = DTYPES.get(entry.dtype);
    if (!dtype) {
      const message = `${name} in ${path} holds elements of type ${entry.dtype}, which cannot be compared.`;
      throw new WarplensError('bad-input', message, 'Convert it to float32.');
    }
    const itemBytes = DTYPE_BYTES[dtype];
    if (end - begin !== elementCount(shape) * itemBytes) throw refuse('has a damaged header');
    if (dataStart + end > fileBytes) throw refuse('is cut short');
    return {
      header: { dtype, itemBytes, shape, bigEndian: false, fortranOrder: false, dataOffset: dataStart + begin },
      read: (offset, length) => readLocalFile(path, offset, length),
    };
  };
  return new Map(Object.entries(entries).map(([name, entry]) => [name, () => open(name, entry)]));
}
