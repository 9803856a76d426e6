import { useState } from 'react';
import { formatCount } from '../../../common/counts';
import type { ProcessState } from '../../../protocol/job';
import { type OpenRun, savedRun, shownProcess } from '../../../protocol/saved-run';
import { useTopic } from '../../core/bridge';
import { goToProcess } from '../../core/run';
import { runCommand } from '../../core/run-command';
import { Icon } from '../../widgets/Icon';
import { STATE_LOOKS, StateSign } from '../../widgets/ProcessState';
import { describeProcess, FEW, Strip } from './Strip';
import { canKeep } from './state';
import './run.css';

/** Above every view of a saved run. */
export default function RunBar() {
  const run = useTopic(savedRun);
  return run && <Bar key={run.id} run={run} />;
}

function Bar({ run }: { run: OpenRun }) {
  const shown = useTopic(shownProcess, (chosen) => chosen?.position);
  const [pointed, setPointed] = useState<number>();
  const { processes, title, path } = run;
  const few = processes.length <= FEW;
  const told = processes[pointed ?? shown ?? -1];
  const strip = processes.length > 0 && <Strip run={run} shown={shown} onPoint={setPointed} />;
  return (
    <section className="run-bar" aria-label="Saved run">
      <div className="toolbar">
        <button
          type="button"
          className="row run-title"
          aria-pressed={shown === undefined}
          title={`Show the whole run (Alt+Home)\n${title}\n${path ?? 'It is deleted when it is closed.'}`}
          onClick={() => goToProcess(undefined)}
        >
          <Icon name="history" />
          <span className="ellipsis">Run of {title}</span>
        </button>
        {few && strip}
        <span className="grow ellipsis muted" data-readout title={told && describeProcess(told)}>
          {told && describeProcess(told)}
        </span>
        {!few && <Counts run={run} shown={shown} />}
        {canKeep(run) && (
          <button
            type="button"
            title="Otherwise it is deleted when it is closed"
            onClick={() => runCommand('recorded.keep')}
          >
            Save…
          </button>
        )}
        <button type="button" onClick={() => runCommand('session.leave')}>
          Close
        </button>
      </div>
      {!few && strip}
    </section>
  );
}

/** The strip's legend. Each count leads to the next process in that state. */
function Counts({ run, shown }: { run: OpenRun; shown: number | undefined }) {
  return (Object.keys(STATE_LOOKS) as ProcessState[]).map((state) => {
    const alike = run.processes.flatMap((process, at) => (process.state === state ? at : []));
    const next = alike.find((at) => at > (shown ?? -1)) ?? alike[0];
    return (
      next !== undefined && (
        <button
          key={state}
          type="button"
          className="link row run-count"
          title={`Go to ${run.processes[next]?.name.toLowerCase()}`}
          onClick={() => goToProcess(next)}
        >
          <StateSign state={state} /> {formatCount(alike.length)} {state}
        </button>
      )
    );
  });
}
