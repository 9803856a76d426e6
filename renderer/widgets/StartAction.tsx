import { runCommand } from '../core/run-command';
import { Icon } from './Icon';

/** One of the large buttons of the start page. */
export const StartAction = ({
  command,
  icon,
  title,
  detail,
}: Record<'command' | 'icon' | 'title' | 'detail', string>) => (
  <button type="button" className="start-action" onClick={() => runCommand(command)}>
    <Icon name={icon} />
    <strong>{title}</strong>
    <span className="muted">{detail}</span>
  </button>
);
