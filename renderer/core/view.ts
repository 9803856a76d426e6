import { savedRun, shownProcess } from '../../protocol/saved-run';
import { sessionState } from '../../protocol/session';
import { savedTrace } from '../../protocol/trace';
import { latest, useTopic } from './bridge';

/** What the window shows. Of a saved run: all of it, the session on a process's dump, or a process that has none. */
export type View = 'session' | 'run' | 'dump' | 'process' | 'trace';

function viewOf(session: boolean, run: boolean, process: boolean, trace: boolean): View | undefined {
  if (session) return run ? 'dump' : 'session';
  if (run) return process ? 'process' : 'run';
  return trace ? 'trace' : undefined;
}

export const hasSession = (view: View | undefined) => view === 'session' || view === 'dump';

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
