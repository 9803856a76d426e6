import { evaluateCommand } from '../../../../gdbmi/commands';
import { quote } from '../../../../gdbmi/quote';
import { text, tuples } from '../../../../gdbmi/records';
import { address } from '../../../../gdbmi/replies';
import { toProblem } from '../../../../protocol/errors';
import type { Value } from '../../../../protocol/values';
import type { ExclusiveTransaction } from '../../backends/cuda-gdb/connection';
import { failedValue, printedValue } from '../../backends/cuda-gdb/expressions';
import { fieldsOf, tryVisit } from '../../backends/cuda-gdb/visit';
import { type LaneGroup, laneRef, leaderOf } from '../../model/lane-groups';
import { READ_LANES } from './lane-script';
import type { Plan } from './planner';

/** For each lane of a group its value, or undefined if its callers are not those that the plan rests on. */
export type LaneReader = (tx: ExclusiveTransaction, group: LaneGroup, plan: Plan) => Promise<(Value | undefined)[]>;

const GONE: Value = { state: 'unreadable', reason: 'cuda-gdb cannot focus this thread.' };

function decode(printed: string): Value {
  if (printed === 'void') return { state: 'error', reason: 'There is no such register or convenience variable.' };
  if (printed === '<not saved>') return { state: 'unreadable', reason: 'A call has overwritten this register.' };
  return printedValue(printed);
}

export const readByCommands: LaneReader = (tx, group, { callers, read }) =>
  Promise.all(
    group.lanes.map(async (lane) => {
      const replies = await tryVisit(tx, laneRef(group.warp, lane), [
        ...(callers.length > 0 ? [`-stack-list-frames 0 ${callers.length - 1}`] : []),
        ...('level' in read && read.level > 0 ? [`-stack-select-frame ${read.level}`] : []),
        ...('level' in read ? [evaluateCommand(read.expression)] : []),
      ]);
      if (!replies) return GONE;
      const frames = tuples(fieldsOf(replies[0]), 'stack');
      if (callers.some((caller, level) => address(frames[level], 'addr') !== caller)) return undefined;
      if ('instead' in read) return read.instead;
      const failed = replies.find((reply) => reply.status === 'rejected');
      return failed
        ? failedValue(toProblem(failed.reason).message)
        : decode(text(fieldsOf(replies.at(-1)), 'value') ?? '');
    }),
  );

export const readByScript: LaneReader = async (tx, group, plan) => {
  const { callers, read } = plan;
  const { device, sm, slot } = group.warp;
  const [level, expression] = 'level' in read ? [read.level, read.expression] : [-1, ''];
  const words = [READ_LANES, device, sm, slot, group.lanes, level, quote(callers.join()), quote(expression)];
  const replies = await tryVisit(tx, leaderOf(group), [words.join(' ')]);
  const rows = tuples(fieldsOf(replies?.[0]), 'lanes');
  // The script has met something that it does not expect, such as another version of cuda-gdb's Python interface.
  if (rows.length !== group.lanes.length) return readByCommands(tx, group, plan);
  return rows.map((row) => {
    const [value, error] = [text(row, 'value'), text(row, 'error')];
    if (error !== undefined) return failedValue(error);
    if (value === undefined) return row.gone ? GONE : undefined;
    return 'instead' in read ? read.instead : decode(value);
  });
};
