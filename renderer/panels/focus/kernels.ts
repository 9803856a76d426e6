import { listKernels } from '../../../protocol/focus';
import { sessionState } from '../../../protocol/session';
import { useTopic } from '../../core/bridge';
import { useQuery } from '../../core/query';

/** Just long enough for the source and the variables to be asked for first. */
const DELAY_MS = 40;

/** A kernel's number never names another kernel later, so the previous stop's answer serves until the next arrives. */
export function useKernels() {
  const stop = useTopic(sessionState, (session) => session?.stop?.id);
  return useQuery(listKernels, stop === undefined ? undefined : { stop }, { delayMs: DELAY_MS }).data;
}
