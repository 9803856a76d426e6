import type { Contribution } from '../../core/contributions';

export default {
  panels: [
    { id: 'registers', title: 'Registers', region: 'left-middle', order: 30, load: () => import('./RegistersPanel') },
  ],
} satisfies Contribution;
