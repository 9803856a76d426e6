import { DTYPE_BYTES, encodeElement } from '../../../../common/dtypes';
import { addressOf, placeOf } from '../../../../common/tensor-layout';
import type { Scope } from '../../../../protocol/coordinates';
import type { Layout } from '../../../../protocol/memory';
import { writeWord } from '../../backends/cuda-gdb/memory/write';
import type { RunControl } from '../../control/run-control';

export async function write(
  control: RunControl,
  scope: Scope,
  layout: Layout,
  element: number,
  typed: string,
): Promise<void> {
  const { dtype, space } = layout;
  const at = { space, address: addressOf(layout, element) };
  const shift = dtype === 'e2m1' ? BigInt(4 * (placeOf(layout, element) % 2)) : 0n;
  const [bits, mask] = [encodeElement(dtype, typed) << shift, dtype === 'e2m1' ? 15n << shift : undefined];
  await control.modify((gdb) => writeWord(gdb, at, DTYPE_BYTES[dtype], bits, mask), { scope });
}
