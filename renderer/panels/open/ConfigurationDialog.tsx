import { useState } from 'react';
import { type Configuration, listConfigurations, startConfiguration } from '../../../protocol/launching';
import { act } from '../../core/messages';
import { IDLE_MS, useQuery } from '../../core/query';
import { Dialog } from '../../widgets/Dialog';
import { Icon } from '../../widgets/Icon';
import { Empty, QueryStatus } from '../../widgets/Status';
import { ProcessPicker } from './AttachDialog';
import { optional, PathField } from './fields';
import { MachineField, useMachine } from './machine';

export default function ConfigurationDialog({ onClose }: { onClose(): void }) {
  const machine = useMachine();
  const [folder, setFolder] = useState('');
  const [chosen, setChosen] = useState<{ configuration: Configuration; allowed: boolean }>();
  const place = { connection: machine.connection, folder: optional(folder) };
  const query = useQuery(listConfigurations, machine.reached ? place : undefined, { delayMs: folder ? IDLE_MS : 0 });
  const file = machine.reached ? query.data : undefined;

  const start = ({ name, runs }: Configuration, pid?: number) => {
    void act(startConfiguration, { ...place, name, consent: runs, pid });
    onClose();
  };
  const choose = (configuration: Configuration, allowed: boolean) =>
    allowed && !configuration.picksProcess ? start(configuration) : setChosen({ configuration, allowed });

  if (chosen?.allowed) {
    const on = { connection: machine.connection ?? chosen.configuration.connection };
    return <ProcessPicker on={on} onPick={(pid) => start(chosen.configuration, pid)} onClose={onClose} />;
  }
  if (chosen) {
    return (
      <Dialog key="trust" title="Do you trust this folder?" onClose={onClose}>
        <p>
          "{chosen.configuration.name}" in <code>{file?.folder}</code> runs the following with your rights. Once you
          trust the folder, its configurations run without this question.
        </p>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
        <pre className="quoted" tabIndex={0}>
          {chosen.configuration.runs.join('\n')}
        </pre>
        <div className="buttons">
          <button type="button" onClick={() => setChosen(undefined)}>
            Back
          </button>
          <button type="button" className="primary" onClick={() => choose(chosen.configuration, true)}>
            Trust and load
          </button>
        </div>
      </Dialog>
    );
  }
  return (
    <Dialog title="Load from launch.json" onClose={onClose}>
      <div className="fields">
        <PathField
          label="Folder"
          purpose="folder"
          placeholder={file?.folder ?? 'The one that holds .vscode'}
          machine={machine}
          value={folder}
          onChange={setFolder}
        />
        <MachineField machine={machine} />
      </div>
      <div className="configurations">
        <QueryStatus query={query} label="Reading launch.json" />
        {file?.configurations.map((configuration, position) => (
          <Entry
            // biome-ignore lint/suspicious/noArrayIndexKey: names can repeat
            key={position}
            configuration={configuration}
            onChoose={() => choose(configuration, file.trusted || configuration.runs.length === 0)}
          />
        ))}
        {!file?.configurations.length && !query.loading && !query.problem && (
          <Empty>The configurations in a project's .vscode/launch.json are listed here. Choose its folder.</Empty>
        )}
      </div>
      <div className="buttons">
        <button type="button" onClick={onClose}>
          Cancel
        </button>
      </div>
    </Dialog>
  );
}

function Entry({ configuration, onChoose }: { configuration: Configuration; onChoose(): void }) {
  const { name, summary, problem, ignoredKeys } = configuration;
  if (problem) {
    return (
      <div className="configuration muted">
        <Icon name="circle-slash" />
        <strong className="ellipsis">{name}</strong>
        <span>
          {problem.message.replace(/^.* cannot be used: /s, 'Cannot be used: ')} {problem.remedy}
        </span>
      </div>
    );
  }
  return (
    <button type="button" className="configuration" onClick={onChoose}>
      <Icon name="debug-alt" />
      <strong className="ellipsis">{name}</strong>
      <span className="muted ellipsis">{summary}</span>
      {ignoredKeys.length > 0 && <span className="tone-warning">Ignored: {ignoredKeys.join(', ')}</span>}
    </button>
  );
}
