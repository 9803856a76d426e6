import { type Contribution, fill } from '../../core/contributions';

export default {
  panels: [
    { id: 'tensor', title: 'Tensor', region: 'right-bottom', order: 20, load: () => import('./TensorPanel') },
    { id: 'memory', title: 'Memory', region: 'right-bottom', order: 30, load: () => import('./MemoryPanel') },
  ],
  fills: [fill('variableRow', 30, () => import('./RowButtons'))],
} satisfies Contribution;
