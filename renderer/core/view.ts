import { savedRun, shownProcess } from '../../protocol/saved-run';
import { sessionState } from '../../protocol/session';
import { savedTrace } from '../../protocol/trace';
import { latest, useTopic } from './bridge';

/** What the window shows: a session, a whole saved run, one of its processes that has no dump, or a saved trace. */
export type View = 'session' | 'run' | 'process' | 'trace';

function viewOf(session: boolean, run: boolean, process: boolean, trace: boolean): View | undefined {
  if (session) return 'session';
  if (run) return process ? 'process' : 'run';
  return trace ? 'trace' : undefined;
}

/** Undefined on the start page. */
export const currentView = () =>
  viewOf(!!latest(sessionState), !!latest(savedRun), !!latest(shownProcess), !!latest(savedTrace));

export const useView = () =>
  viewOf(
    useTopic(sessionState, Boolean),
    useTopic(savedRun, Boolean),
    useTopic(shownProcess, Boolean),
    useTopic(savedTrace, Boolean),
  );
