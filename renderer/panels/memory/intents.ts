import { intent } from '../../core/intents';

export type TensorAction = 'nan' | 'inf' | 'changed' | 'mismatch' | 'compare' | 'export';
export const actOnTensor = intent<TensorAction>('tensor');
