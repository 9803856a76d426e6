import './start-page.css';
import { targetTitle } from '../../common/target-names';
import { startAgain } from '../../protocol/launching';
import { forgetTarget, recentTargets } from '../../protocol/start';
import type { Target } from '../../protocol/target';
import { useTopic } from '../core/bridge';
import { act } from '../core/messages';
import { Icon, IconButton } from '../widgets/Icon';
import { Slot } from '../widgets/Slot';
import { StartAction } from '../widgets/StartAction';

/** Empty for a module, or a program that is found on PATH. */
const folderOf = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf('/')));

/** What an entry of a launch.json runs may have changed since. */
const titleOf = (target: Target) => (target.configuration?.folder ? target.configuration.name : targetTitle(target));

function placeOf(target: Target): string {
  const path = target.kind === 'dump' ? target.path : target.kind === 'launch' ? target.program : '';
  const workspace = target.configuration?.folder;
  const machine =
    target.connection && (target.connection.kind === 'ssh' ? target.connection.host : target.connection.command);
  return `${machine ? `${machine}: ` : ''}${workspace ? `${workspace}/.vscode/launch.json` : folderOf(path)}`;
}

export function StartPage() {
  const recent = useTopic(recentTargets);
  return (
    <main className="start-page">
      <h1>Warplens</h1>
      <p className="muted">See every GPU thread, and what went wrong.</p>
      <div className="start-actions">
        <StartAction command="open.launch" icon="debug-alt" title="Launch" detail="Run a program under the debugger" />
        <StartAction
          command="open.attach"
          icon="plug"
          title="Attach"
          detail="Pause a process that is already running"
        />
        <StartAction
          command="open.dump"
          icon="file-binary"
          title="Open file"
          detail="Pick or drop a dump, a trace or a log"
        />
        <StartAction command="open.demo" icon="beaker" title="Demo" detail="1,024 frozen threads; needs no GPU" />
        <Slot name="startAction" />
      </div>
      <h2>Recent</h2>
      {recent.length === 0 && <p className="muted">Programs and dumps that you open are listed here.</p>}
      <ul>
        {recent.map((target, position) => (
          <li key={JSON.stringify(target)} className="row">
            <button type="button" className="row grow" onClick={() => act(startAgain, { target, run: false })}>
              <Icon name={target.kind === 'dump' ? 'file-binary' : 'debug-alt'} />
              <span className="ellipsis">{titleOf(target)}</span>
              <span className="muted ellipsis grow">{placeOf(target)}</span>
            </button>
            <IconButton
              icon="close"
              label={`Forget ${titleOf(target)}`}
              onClick={() => act(forgetTarget, { position })}
            />
          </li>
        ))}
      </ul>
    </main>
  );
}
