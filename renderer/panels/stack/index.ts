import type { Contribution } from '../../core/contributions';

export default {
  panels: [
    {
      id: 'stack',
      title: 'Stack',
      region: 'left-top',
      order: 10,
      paintsWithStep: true,
      load: () => import('./StackPanel'),
    },
  ],
} satisfies Contribution;
