import { type Contribution, fill } from '../../core/contributions';

export default {
  fills: [fill('background', 20, () => import('./PrepareStep'))],
} satisfies Contribution;
