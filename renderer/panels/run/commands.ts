import { keepRun, openRun, recordAgain, savedRun, shownProcess } from '../../../protocol/saved-run';
import { sessionState } from '../../../protocol/session';
import { chooseFile } from '../../../protocol/window';
import { call, latest } from '../../core/bridge';
import { showInfo } from '../../core/messages';
import { goToProcess } from '../../core/run';
import { useRunUi } from './state';

export async function open(): Promise<void> {
  const path = await call(chooseFile, { purpose: 'folder', title: 'Open a run that warplens report --save wrote' });
  if (path) await call(openRun, { path });
}

export async function again(confirmed = false): Promise<void> {
  const status = latest(sessionState)?.status;
  const mustAsk = !confirmed && (status === 'running' || status === 'stopped');
  useRunUi.setState({ dialog: mustAsk ? 'record' : undefined });
  if (!mustAsk) await call(recordAgain, undefined);
}

export async function keep(): Promise<void> {
  const run = latest(savedRun)?.id;
  const path = await call(chooseFile, { purpose: 'folder', title: 'Choose a folder for the run' });
  if (!path || run === undefined) return;
  const saving = new AbortController();
  useRunUi.setState({ saving });
  await call(keepRun, { run, path }, { signal: saving.signal }).finally(() => useRunUi.setState({ saving: undefined }));
  showInfo(`Saved the run in ${path}.`);
}

export const wholeRun = () => goToProcess(undefined);
export const pickRank = () => useRunUi.setState({ dialog: 'rank' });

function step(by: number): Promise<void> {
  const count = latest(savedRun)?.processes.length ?? 0;
  const from = latest(shownProcess)?.position ?? (by > 0 ? -1 : 0);
  return goToProcess(count > 0 ? (from + by + count) % count : undefined);
}

export const nextRank = () => step(1);
export const previousRank = () => step(-1);
