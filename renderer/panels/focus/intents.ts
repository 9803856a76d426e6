import { intent } from '../../core/intents';

export const editFocus = intent();
