import { intent } from '../../core/intents';

export const findThreads = intent('map');
