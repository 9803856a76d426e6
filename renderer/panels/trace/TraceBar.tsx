import { runCommand } from '../../core/run-command';
import { useView } from '../../core/view';
import { Icon } from '../../widgets/Icon';
import { useTrace } from './state';

/** Above a saved trace that was opened while nothing is being debugged. */
export default function TraceBar() {
  const title = useTrace()?.title;
  if (useView() !== 'trace') return null;
  return (
    <header className="toolbar">
      <Icon name="history" />
      <h1 className="grow ellipsis">Trace of {title}</h1>
      <button type="button" onClick={() => runCommand('trace.exportForPerfetto')}>
        Export for Perfetto…
      </button>
      <button type="button" onClick={() => runCommand('session.leave')}>
        Close
      </button>
    </header>
  );
}
