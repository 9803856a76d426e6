import { baseName } from '../../common/paths';
import { sessionState } from '../../protocol/session';
import { openFile } from '../../protocol/start';
import { latest } from '../core/bridge';
import { compareWithFile, showPanel } from '../core/intents';
import { act, showInfo } from '../core/messages';

/** Opens a file or a run that was picked or dropped, and brings forward the panel that shows it. */
export async function openAndShow(path: string): Promise<void> {
  const use = await act(openFile, { path });
  const session = latest(sessionState);
  if (use === 'trace') showPanel({ id: 'launches' });
  if (use !== 'reference') return;
  if (session?.stop) compareWithFile({ path });
  else showInfo(`${baseName(path)} holds arrays. Show a tensor of a stopped program or a dump, and open it again.`);
}
