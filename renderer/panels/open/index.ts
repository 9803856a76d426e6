import { type Contribution, fill } from '../../core/contributions';
import { showAttachDialog, showLaunchDialog } from '../../core/intents';

export default {
  commands: [
    {
      id: 'open.launch',
      title: 'Launch…',
      keys: 'Ctrl+Shift+L',
      menu: ['File', '1-start'],
      run: () => showLaunchDialog(),
    },
    {
      id: 'open.attach',
      title: 'Attach…',
      keys: 'Ctrl+Shift+A',
      menu: ['File', '1-start'],
      run: () => showAttachDialog(),
    },
  ],
  fills: [fill('overlay', 10, () => import('./OpenDialogs'))],
} satisfies Contribution;
