import type { SessionState } from '../../../protocol/session';
import { type Command, type Contribution, fill } from '../../core/contributions';
import { editFocus } from './intents';
import { focusGpu, focusHost, moveFocus } from './moves';

const onGpu = (session?: SessionState) => session?.selection?.thread.kind === 'gpu';

const moves = (unit: 'lane' | 'warp' | 'block', name: string, next: string, previous: string): Command[] => [
  {
    id: `focus.next-${unit}`,
    title: `Next ${name}`,
    keys: next,
    menu: ['GPU', '2-move'],
    enabled: onGpu,
    run: () => moveFocus(unit, 1),
  },
  {
    id: `focus.previous-${unit}`,
    title: `Previous ${name}`,
    keys: previous,
    menu: ['GPU', '2-move'],
    enabled: onGpu,
    run: () => moveFocus(unit, -1),
  },
];

export default {
  panels: [{ id: 'focus', title: 'Focus', region: 'left-top', order: 20, load: () => import('./FocusPanel') }],
  commands: [
    {
      id: 'focus.edit',
      title: 'Go to Block and Thread',
      keys: 'Ctrl+T',
      menu: ['GPU', '1-focus'],
      enabled: onGpu,
      run: () => editFocus(),
    },
    {
      id: 'focus.host',
      title: 'Go to the Host',
      menu: ['GPU', '1-focus'],
      enabled: (session) => onGpu(session) && session?.abilities.hostThreads === true,
      run: focusHost,
    },
    {
      id: 'focus.gpu',
      title: 'Go to the GPU',
      menu: ['GPU', '1-focus'],
      enabled: (session) => session?.selection?.thread.kind === 'host',
      run: focusGpu,
    },
    ...moves('lane', 'Lane', 'Alt+.', 'Alt+,'),
    ...moves('warp', 'Warp', 'Alt+]', 'Alt+['),
    ...moves('block', 'Block', 'Alt+PageDown', 'Alt+PageUp'),
  ],
  fills: [fill('toolbar', 10, () => import('./FocusBar')), fill('statusBar', 10, () => import('./DeviceName'))],
} satisfies Contribution;
