import { type Contribution, fill } from '../../core/contributions';

export default {
  panels: [
    { id: 'build', title: 'Build', region: 'bottom', order: 80, closed: true, load: () => import('./BuildPanel') },
  ],
  fills: [fill('background', 10, () => import('./ShowBuild'))],
} satisfies Contribution;
