import { topic } from './contract';

export interface SavedRun {
  id: number;
  title: string;
}

/** The run that the window has open. */
export const savedRun = topic<SavedRun | undefined>('run.saved', undefined);
export const shownProcess = topic<{ position: number } | undefined>('run.shownProcess', undefined);
