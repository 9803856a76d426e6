import { threadKey } from '../../../../common/coordinates';
import { breakpoints } from '../../../../protocol/breakpoints';
import { toProblem } from '../../../../protocol/errors';
import { LibrarySymbols } from '../../backends/cuda-gdb/library-symbols';
import type { Entry } from '../breakpoints/entry';
import type { BreakpointTable } from '../breakpoints/table';
import type { Session } from '../session';

function mayBeInLibrary({ place, code }: Entry): boolean {
  if (place.kind === 'line') return !place.file.endsWith('.py') && code?.kind !== 'device';
  return place.kind === 'function' || (place.kind === 'instruction' && !place.gpu);
}

/**
 * Reading the symbols of PyTorch's libraries takes twice as long as a small script runs, and kernels need none of
 * them. So under Python they are read only for a host stack, or for a breakpoint that may be in host code.
 */
export async function loadSymbolsLazily(session: Session, table: BreakpointTable): Promise<void> {
  const { control, gdb } = session;
  const symbols = new LibrarySymbols(gdb);
  await symbols.defer();
  session.beforeHostStack = (stop, thread) =>
    stop.cached(`symbols ${threadKey(thread)}`, () =>
      stop.exclusive(async (tx) => {
        await tx.focus({ thread, frame: 0 });
        await symbols.loadForStack(tx);
      }),
    );
  const loadAll = async () => {
    await session.until(breakpoints, () => table.entries.some(mayBeInLibrary), session.signal);
    session.beforeHostStack = undefined;
    // New symbols change the frames of a stop, so it must be renewed.
    await control.modify(symbols.loadAll).catch((error) => {
      if (toProblem(error).code !== 'wrong-state') throw error;
      return control.whilePaused(() => symbols.loadAll(gdb));
    });
  };
  session.background(loadAll());
}
