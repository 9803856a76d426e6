import { evaluateCommand } from '../../../../../gdbmi/commands';
import { WarplensError } from '../../../../../protocol/errors';
import { hex, type SpaceAddress } from '../../../model/address';
import type { Connection } from '../connection';
import { askValue, integerIn } from '../values/printed-values';
import { lvalueAt } from './spaces';

const UNSIGNED: Record<number, string> = { 2: 'unsigned short', 4: 'unsigned int', 8: 'unsigned long long' };

/** Sets the bits of a word that are in `mask`, and reads it back, since cuda-gdb may accept a write that goes nowhere. */
export async function writeWord(gdb: Connection, at: SpaceAddress, bytes: number, bits: bigint, mask?: bigint) {
  const lvalue = lvalueAt(at, UNSIGNED[bytes]);
  const current = async () => integerIn(await askValue(gdb, `(${lvalue})+0`));
  const kept = mask === undefined ? 0n : await current();
  if (kept === undefined) throw new WarplensError('refused', `${hex(at.address)} cannot be read.`);
  const word = (kept & ~(mask ?? 0n)) | bits;
  await gdb.send(evaluateCommand(`${lvalue} = ${hex(word)}`));
  if ((await current()) !== word)
    throw new WarplensError('refused', `cuda-gdb accepted the write, but ${at.space} memory did not change.`);
}
