import type { Contribution } from '../../core/contributions';

export default {
  panels: [
    {
      id: 'console',
      title: 'Console',
      region: 'bottom',
      order: 70,
      keys: 'Ctrl+Shift+Y',
      load: () => import('./ConsolePanel'),
    },
  ],
} satisfies Contribution;
