import { prepareStep } from '../../../protocol/disassembly';
import { IDLE_MS, useQuery } from '../../core/query';
import { useSession } from '../../core/session';

/** Uses the time in which the user looks at a stop to make the first step from it as quick as the later ones. */
export default function PrepareStep() {
  const { stop, selection, abilities } = useSession() ?? {};
  const steppable = stop && abilities?.live && selection?.thread.kind === 'gpu';
  // Twice the usual wait, so that other idle work, which is short, goes first.
  useQuery(prepareStep, steppable ? { stop: stop.id } : undefined, {
    delayMs: 2 * IDLE_MS,
    revision: selection?.frame.function,
  });
  return null;
}
