import { childProcesses } from '../../../protocol/launching';
import { latest } from '../../core/bridge';
import { type Command, type Contribution, fill } from '../../core/contributions';
import { type OpenDialog, showOpenDialog } from './intents';

const opens = (dialog: OpenDialog, title: string, more: Partial<Command> = {}): Command => ({
  id: `open.${dialog}`,
  title,
  menu: ['File', '1-start'],
  run: () => showOpenDialog(dialog),
  ...more,
});

export default {
  commands: [
    opens('launch', 'Launch…', { keys: 'Ctrl+Shift+L' }),
    opens('configuration', 'Load from launch.json…'),
    opens('attach', 'Attach…', { keys: 'Ctrl+Shift+A' }),
    opens('server', 'Connect to a cuda-gdbserver…'),
    opens('dump', 'Open a Remote Dump or a Host Core…', { id: 'open.dumpWithOptions', menu: ['File', '2-open'] }),
    opens('child', 'Follow a Child Process…', {
      menu: undefined,
      enabled: (session) =>
        session?.target.kind === 'launch' && Boolean(session.target.followChild ?? latest(childProcesses).length),
    }),
  ],
  fills: [
    fill('overlay', 10, () => import('./OpenDialogs')),
    fill('startAction', 10, () => import('./ConfigurationAction')),
    fill('statusBar', 5, () => import('./TargetStatus')),
  ],
} satisfies Contribution;
