import { intent } from '../../core/intents';

export type OpenDialog = 'launch' | 'attach' | 'configuration' | 'dump' | 'server' | 'child';
export const showOpenDialog = intent<OpenDialog>();
