import type { Contribution } from '../../core/contributions';

export default {
  panels: [{ id: 'launches', title: 'Launches', region: 'bottom', order: 20, load: () => import('./LaunchesPanel') }],
} satisfies Contribution;
