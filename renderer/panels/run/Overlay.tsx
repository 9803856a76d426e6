import { cancelRun, runInProgress, savedRun, stopRecording } from '../../../protocol/saved-run';
import { useTopic } from '../../core/bridge';
import { act, showError } from '../../core/messages';
import { goToProcess } from '../../core/run';
import { FormDialog } from '../../widgets/FormDialog';
import { QuickPick } from '../../widgets/QuickPick';
import { StartAction } from '../../widgets/StartAction';
import { Progress } from '../../widgets/Status';
import { again } from './commands';
import { useRunUi } from './state';
import './run.css';

const close = () => useRunUi.setState({ dialog: undefined });

export default function Overlay() {
  const { dialog, saving } = useRunUi();
  const work = useTopic(runInProgress);
  return (
    <>
      {dialog === 'rank' && <RankPicker />}
      {dialog === 'record' && (
        <FormDialog
          title="Record a run"
          buttons={
            <button type="submit" className="primary">
              End and record
            </button>
          }
          onSubmit={() => again(true).catch(showError)}
          onClose={close}
        >
          <p>The program that is being debugged is ended, and then runs again without the debugger.</p>
        </FormDialog>
      )}
      {(work || saving) && (
        <section className="run-progress" aria-label="Progress">
          {work ? (
            <Progress label={work.label} onCancel={() => act(cancelRun, undefined)}>
              {work.stoppable && (
                <button
                  type="button"
                  title="Look at where the program stands, end it, and open what was recorded"
                  onClick={() => act(stopRecording, undefined)}
                >
                  Stop and open
                </button>
              )}
            </Progress>
          ) : (
            <Progress label="Saving the run" onCancel={() => saving?.abort()} />
          )}
        </section>
      )}
    </>
  );
}

function RankPicker() {
  const choices = (useTopic(savedRun)?.processes ?? []).map(({ name, state, host, summary }, process) => ({
    id: String(process),
    label: name,
    detail: [host, summary].filter(Boolean).join(': '),
    hint: <span className="badge">{state}</span>,
    run: () => goToProcess(process),
  }));
  return <QuickPick title="Go to a rank" choices={choices} onClose={close} />;
}

export const OnStartPage = () => (
  <StartAction
    command="recorded.open"
    icon="history"
    title="Open saved run"
    detail="Every rank that warplens report recorded"
  />
);
