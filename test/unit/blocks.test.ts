import { expect, test } from 'vitest';
import { BlockLog } from '../../main/engine/record/blocks';
import { encodeRecord, RECORD, viewOf } from '../../main/engine/record/format';
import { RecordStore, RecordView } from '../../main/engine/record/record-store';

test('a block belongs to each mapping that it spans, and to no later allocation at their addresses', () => {
  const trace = { calls: 2, records: new RecordStore() };
  const blocks = new BlockLog(trace);
  const take = (address, bytes) =>
    blocks.take(new RecordView(viewOf(encodeRecord(RECORD.block, [0, 0, address, bytes])), 0));
  take(0x10000n, 0x1800n);
  trace.calls = 3;
  take(0x10000n, 0n);
  const cutFrom = (start, call, freedBy) => blocks.cutFrom({ start, bytes: 0x1000, call, freedBy }).length;
  expect([cutFrom(0xf000n, 0), cutFrom(0x10000n, 0, 3), cutFrom(0x11000n, 1), cutFrom(0x12000n, 1)]).toEqual([
    0, 1, 1, 0,
  ]);
  expect([cutFrom(0x10000n, 4), cutFrom(0x10000n, 0, 1)]).toEqual([0, 0]);
  expect([1, 2, 3].map((call) => blocks.holding(0x117ff, call)?.start)).toEqual([undefined, 0x10000, undefined]);
});
