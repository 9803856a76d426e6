import { intent } from '../core/intents';

export const showPalette = intent();
export const resetLayout = intent();
export const maximizePanel = intent();
