import { threadKey } from '../../../../common/coordinates';
import { type MiTuple, text, tuples } from '../../../../gdbmi/records';
import type { Scope } from '../../../../protocol/coordinates';
import type { Variable } from '../../../../protocol/variables';
import { mayBeMisread, registersAreReused } from '../../backends/cuda-gdb/caller-variables';
import type { Stop } from '../../control/stop';
import { describeVariable } from './describe';
import { describeExpression, type Reader, readerIn } from './objects';

const MAX_VARIABLES = 2000;

/** The arguments and locals of a frame, read once at each stop. */
export function frameVariables(stop: Stop, scope: Scope): Promise<Variable[]> {
  return stop.cached(`variables ${threadKey(scope.thread)} ${scope.frame}`, () =>
    stop.read(scope, async ({ send }) => {
      const [{ fields }, atRisk] = await Promise.all([
        // `--all-values` would print every array whole.
        send('-stack-list-variables --simple-values'),
        registersAreReused(stop.session, scope, send),
      ]);
      const reader = readerIn(stop.session, scope, send);
      // The innermost of two variables with one name comes first, and only it can be named.
      const named = new Set<string>();
      const describe = async (row: MiTuple): Promise<Variable> => {
        const name = text(row, 'name') ?? '';
        const ref = named.has(name) ? undefined : { expression: name, path: [] };
        named.add(name);
        const listed = { ...describeVariable(name, row, ref), argument: row.arg === '1' };
        return atRisk && mayBeMisread(text(row, 'type') ?? '') ? readAgain(reader, listed) : listed;
      };
      const variables = await Promise.all(tuples(fields, 'variables').slice(0, MAX_VARIABLES).map(describe));
      // Arguments keep their order. Locals come in that of a hash table.
      return variables.sort(
        (a, b) => Number(b.argument) - Number(a.argument) || (a.argument ? 0 : a.name.localeCompare(b.name)),
      );
    }),
  );
}

async function readAgain(reader: Reader, listed: Variable): Promise<Variable> {
  if (listed.value?.state === 'optimized-out') return listed;
  if (!listed.ref) {
    const reason = 'cuda-gdb cannot read a hidden variable truly while its function is inside this call.';
    return { ...listed, kind: 'scalar', value: { state: 'unreadable', reason } };
  }
  const { kind, value, expandable } = await describeExpression(reader, listed.name);
  return { ...listed, kind, value, expandable };
}
