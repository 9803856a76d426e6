import { text } from '../../../../../gdbmi/records';
import type { LaneRef, Scope } from '../../../../../protocol/coordinates';
import { hex } from '../../../model/address';
import type { ExclusiveTransaction } from '../connection';
import type { InspectedStop } from '../inspected-stop';
import { fieldsOf, tryVisit } from '../visit';
import { misreadTypes } from './caller-variables';
import { declarationsIn, LIST_LOCALS } from './frame-listing';
import { integerIn, printedValue } from './printed-values';

/** Gives a reader of the integers and pointers in this frame of any lane of the scope's warp. Those in doubt are left out. */
export async function wholeNumberLocals(stop: InspectedStop, scope: Scope) {
  const { frame } = scope;
  const isMisread = await misreadTypes(stop, scope);
  return async (tx: ExclusiveTransaction, lane: LaneRef) => {
    const [selected, listed] = (await tryVisit(tx, lane, [`-stack-select-frame ${frame}`, LIST_LOCALS])) ?? [];
    if (!fieldsOf(selected)) return undefined;
    return declarationsIn(fieldsOf(listed)).flatMap(({ name, type, row }) => {
      const printed = text(row, 'value') ?? '';
      const number = integerIn(printedValue(printed));
      if (number === undefined || /\b(float|double)$/.test(type) || isMisread?.(type)) return [];
      return { name, value: printed.startsWith('0x') ? hex(number) : String(number), frame };
    });
  };
}
