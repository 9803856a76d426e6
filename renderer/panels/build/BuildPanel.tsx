import './build.css';
import { type BuildLine, buildState } from '../../../protocol/launching';
import { copyText } from '../../../protocol/window';
import { useTopic } from '../../core/bridge';
import { showSource } from '../../core/intents';
import { act } from '../../core/messages';
import { Icon } from '../../widgets/Icon';
import { SourceLink } from '../../widgets/Links';
import { List } from '../../widgets/List';
import { Empty } from '../../widgets/Status';

const STATUS = {
  running: <span>Building…</span>,
  passed: <span className="tone-ok">Passed</span>,
  failed: <span className="tone-error">Failed</span>,
};

export default function BuildPanel() {
  const build = useTopic(buildState);
  if (!build) return <Empty>Shows the output of the build command, if the launch has one.</Empty>;
  const { command, status, lines, omitted } = build;
  const firstError = lines.findIndex(({ tone }) => tone === 'error');
  const copy = (copied: BuildLine[]) => () => act(copyText, { text: copied.map(({ text }) => text).join('\n') });
  return (
    <>
      <div className="panel-bar">
        <code className="ellipsis grow" title={command}>
          {command}
        </code>
        {omitted > 0 && <span className="muted">{omitted.toLocaleString('en')} lines left out in the middle</span>}
        {STATUS[status]}
      </div>
      {lines.length === 0 && <Empty>The command has printed nothing.</Empty>}
      <List
        label="Build output"
        items={lines}
        current={firstError >= 0 ? firstError : lines.length - 1}
        onActivate={({ location }) => location && showSource(location)}
        menu={(line) => [
          { label: 'Copy line', run: copy([line]) },
          { label: 'Copy all', run: copy(lines) },
        ]}
      >
        {({ text, tone, location }) => (
          <>
            <Icon name={tone ?? 'blank'} className={tone && `tone-${tone}`} />
            <span className={`mono grow build-line ${tone ? `tone-${tone}` : ''}`} title={text}>
              {text}
            </span>
            {location && <SourceLink location={location} />}
          </>
        )}
      </List>
    </>
  );
}
