import type { Contribution } from '../../core/contributions';

export default {
  panels: [
    {
      id: 'variables',
      title: 'Variables',
      region: 'left-middle',
      order: 10,
      paintsWithStep: true,
      keys: 'Ctrl+Shift+D',
      load: () => import('./VariablesPanel'),
    },
    {
      id: 'watch',
      title: 'Watch',
      region: 'left-middle',
      order: 20,
      paintsWithStep: true,
      load: () => import('./WatchPanel'),
    },
  ],
} satisfies Contribution;
