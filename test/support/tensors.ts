import { elementText } from '../../common/dtypes';
import { elementCount } from '../../common/tensor-layout';
import { describeTensor, Flag, tensorGrid } from '../../protocol/memory';

/** A small tensor of the selected scope, with every element as text. An unreadable one is `?`. */
export async function readTensor(engine, expression, view = {}, scope = {}) {
  const info = await engine.call(describeTensor, { ...engine.here(scope), expression, view });
  const { space, dtype, shape } = info.tensor.layout;
  const count = elementCount(shape);
  const window = { wrap: count, row: 0, column: 0, rows: 1, columns: count, rowStep: 1, columnStep: 1 };
  const { flags, bytes } = await engine.call(tensorGrid, { ...info.tensor, window });
  const values = Array.from(flags, (flag, at) => (flag & Flag.unreadable ? '?' : elementText(dtype, bytes, at)));
  const changed = [...flags.keys()].filter((at) => flags[at] & Flag.changed);
  return { ...info, values, changed, summary: `${space} ${dtype} [${shape}] ${values.slice(0, 8).join(' ')}` };
}
