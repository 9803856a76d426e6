import { integer, text, tuples } from '../../../../gdbmi/records';
import { hex } from '../../model/address';
import { ignoreRefusal, type Transaction } from './connection';

/** The system's id of each host thread, by cuda-gdb's. */
export async function hostThreadIds({ send }: Transaction): Promise<Map<number, number>> {
  const rows = tuples((await send('-thread-info')).fields, 'threads');
  const tidOf = (target = '') => Number(/(?:LWP |process |Thread \d+\.)(\d+)/.exec(target)?.[1] ?? 0);
  return new Map(rows.map((row) => [integer(row, 'id') ?? 0, tidOf(text(row, 'target-id'))]));
}

/** With the focus on a host thread. Empty unless the first byte can be read. */
export async function readHostBytes({ send }: Transaction, address: number, length: number): Promise<Uint8Array> {
  const reply = await send(`-data-read-memory-bytes ${hex(address)} ${length}`).catch(ignoreRefusal);
  const [first] = tuples(reply?.fields ?? {}, 'memory');
  return Buffer.from((first && Number(text(first, 'begin')) === address && text(first, 'contents')) || '', 'hex');
}
