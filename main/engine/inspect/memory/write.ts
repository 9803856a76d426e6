import { DTYPE_BYTES, encodeElement } from '../../../../common/dtypes';
import { addressOf, placeOf } from '../../../../common/tensor-layout';
import { evaluateCommand } from '../../../../gdbmi/commands';
import type { Scope } from '../../../../protocol/coordinates';
import { WarplensError } from '../../../../protocol/errors';
import type { Layout } from '../../../../protocol/memory';
import type { Stop } from '../../control/stop';
import { evaluateInteger } from './locate';
import { lvalueAt } from './spaces';

const UNSIGNED: Record<number, string> = { 2: 'unsigned short', 4: 'unsigned int', 8: 'unsigned long long' };

/** Writes one element's bits, and reads them back, since cuda-gdb may accept a write that goes nowhere. */
export async function write(stop: Stop, scope: Scope, layout: Layout, element: number, typed: string): Promise<void> {
  const { dtype, space } = layout;
  let bits = encodeElement(dtype, typed);
  const lvalue = lvalueAt({ space, address: addressOf(layout, element) }, UNSIGNED[DTYPE_BYTES[dtype]]);
  await stop.session.control.modify(
    async ({ send }) => {
      const current = () => evaluateInteger(send, lvalue, 'The element');
      if (dtype === 'e2m1') {
        const shift = BigInt(4 * (placeOf(layout, element) % 2));
        bits = ((await current()) & ~(15n << shift)) | (bits << shift);
      }
      await send(evaluateCommand(`${lvalue} = 0x${bits.toString(16)}`));
      if ((await current()) !== bits)
        throw new WarplensError('refused', `cuda-gdb accepted the write, but ${space} memory did not change.`);
    },
    { scope },
  );
}
