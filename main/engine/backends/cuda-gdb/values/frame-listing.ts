import { threadKey } from '../../../../../common/coordinates';
import { type MiTuple, text, tuples } from '../../../../../gdbmi/records';
import type { Scope } from '../../../../../protocol/coordinates';
import type { InspectedStop } from '../connection';
import { raiseFence } from '../memory/fence';

/** `--all-values` would print every array whole. */
export const LIST_LOCALS = '-stack-list-variables --simple-values';

/** An argument or a local variable. Of two with one name the innermost comes first, and only it can be named. */
export interface Declaration {
  name: string;
  /** As cuda-gdb prints it, with its address spaces. */
  type: string;
}

export const declarationsIn = (fields: MiTuple | undefined) =>
  tuples(fields, 'variables').map((row) => ({ name: text(row, 'name') ?? '', type: text(row, 'type') ?? '', row }));

/** Asked once at each stop. The values in its rows are not corrected yet. */
export const listLocals = (stop: InspectedStop, scope: Scope) =>
  stop.cached(`locals ${threadKey(scope.thread)} ${scope.frame}`, async () => {
    await raiseFence(stop, scope.thread);
    return declarationsIn((await stop.read(scope, (tx) => tx.send(LIST_LOCALS))).fields);
  });
