import { threadKey } from '../../../../../common/coordinates';
import { decodeLanes } from '../../../../../gdbmi/tables';
import type { ThreadRef } from '../../../../../protocol/coordinates';
import { fieldsOf, type InspectedStop, ignoreMissingThread } from '../connection';
import { splitType } from './printed-types';

/** The routine that reports an assertion never returns, so it does not keep its caller's registers or stack pointer. */
export async function doubtAboutRegisters(stop: InspectedStop, thread: ThreadRef): Promise<string | undefined> {
  const { reason, exception, thread: stopped } = stop.info;
  if (thread.kind === 'host' || (reason !== 'exception' && reason !== 'dump')) return undefined;
  const asserted = (exception || (await hasAsserted(stop, stopped))) && (await hasAsserted(stop, thread));
  return asserted ? 'The failed assertion has overwritten the registers of this thread.' : undefined;
}

/** By the type that cuda-gdb prints for a local variable. */
export const restsOnRegisters = (printedType: string) =>
  !['shared', 'global', 'constant', 'parameter'].includes(splitType(printedType).space ?? '');

const hasAsserted = (stop: InspectedStop, wanted: ThreadRef) =>
  wanted.kind !== 'host' &&
  stop.cached(`asserted ${threadKey(wanted)}`, async () => {
    const visit = await stop.exclusive((tx) => tx.visit(wanted, ['-cuda-info-lanes'])).catch(ignoreMissingThread);
    const [thread, lanes] = [visit?.thread, decodeLanes(fieldsOf(visit?.replies[0]) ?? {})];
    return /assert/i.test(lanes.find(({ lane }) => thread?.kind === 'gpu' && lane === thread.lane)?.exception ?? '');
  });
