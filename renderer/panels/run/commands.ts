import { openRun, recordAgain, savedRun, shownProcess } from '../../../protocol/saved-run';
import { sessionState } from '../../../protocol/session';
import { chooseFile } from '../../../protocol/window';
import { call, latest } from '../../core/bridge';
import { goToProcess } from '../../core/run';
import { useRunDialog } from './dialog';

export async function open(): Promise<void> {
  const path = await call(chooseFile, { purpose: 'folder', title: 'Open a run that warplens report --save wrote' });
  if (path) await call(openRun, { path });
}

export async function again(confirmed = false): Promise<void> {
  const status = latest(sessionState)?.status;
  const mustAsk = !confirmed && (status === 'running' || status === 'stopped');
  useRunDialog.setState({ dialog: mustAsk ? 'record' : undefined });
  if (!mustAsk) await call(recordAgain, undefined);
}

export const wholeRun = () => goToProcess(undefined);
export const pickRank = () => useRunDialog.setState({ dialog: 'rank' });

function step(by: number): Promise<void> {
  const count = latest(savedRun)?.processes.length ?? 0;
  const from = latest(shownProcess)?.position ?? (by > 0 ? -1 : 0);
  return goToProcess(count > 0 ? (from + by + count) % count : undefined);
}

export const nextRank = () => step(1);
export const previousRank = () => step(-1);
