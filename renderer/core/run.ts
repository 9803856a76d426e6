import { savedRun, shownProcess, showProcess } from '../../protocol/saved-run';
import { latest } from './bridge';
import { showCall } from './intents';
import { act } from './messages';

/** Shows a process of the open run, at one of its calls if that is given. Without one, the whole run. */
export async function goToProcess(position: number | undefined, call?: CallRequest): Promise<void> {
  const run = latest(savedRun)?.id;
  if (run === undefined) return;
  await act(showProcess, { run, position });
  if (call && latest(shownProcess)?.position === position) showCall(call);
}

type CallRequest = Parameters<typeof showCall>[0];
