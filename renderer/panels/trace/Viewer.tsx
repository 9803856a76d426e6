import type { ReactNode } from 'react';
import { showLiveTrace } from '../../../protocol/trace';
import { act } from '../../core/messages';
import { Dialog } from '../../widgets/Dialog';
import AllocationsPanel from './AllocationsPanel';
import CallsPanel from './CallsPanel';
import { exportForPerfetto } from './commands';
import LaunchesPanel from './LaunchesPanel';
import { showView, useTrace, useTraceUi } from './state';
import TimelinePanel from './TimelinePanel';

const VIEWS = [
  ['launches', 'Launches', LaunchesPanel],
  ['calls', 'API Calls', CallsPanel],
  ['timeline', 'Timeline', TimelinePanel],
  ['allocations', 'Allocations', AllocationsPanel],
] as const;

/** The four panels, for a saved trace that is opened while nothing is being debugged. */
export default function Viewer({ children }: { children: ReactNode }) {
  const shown = useTraceUi(({ view }) => view);
  const close = () => act(showLiveTrace, undefined);
  return (
    <Dialog title={`Trace of ${useTrace()?.title}`} onClose={close}>
      <div className="row">
        {VIEWS.map(([view, title]) => (
          <button key={view} type="button" aria-pressed={view === shown} onClick={() => showView(view)}>
            {title}
          </button>
        ))}
        <span className="grow" />
        <button type="button" onClick={exportForPerfetto}>
          Export for Perfetto…
        </button>
        <button type="button" onClick={close}>
          Close
        </button>
      </div>
      {VIEWS.map(
        ([view, , Content]) =>
          view === shown && (
            <div key={view} className="panel trace-viewer" data-panel={view}>
              <Content />
              {children}
            </div>
          ),
      )}
    </Dialog>
  );
}
