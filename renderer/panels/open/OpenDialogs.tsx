import { useState } from 'react';
import { openPrompt } from '../../../protocol/machines';
import { useTopic } from '../../core/bridge';
import { lazily } from '../../core/contributions';
import { useIntent } from '../../core/intents';
import { Boundary } from '../../widgets/Slot';
import { type OpenDialog, showOpenDialog } from './intents';

const DIALOGS = {
  launch: lazily(() => import('./LaunchDialog')),
  attach: lazily(() => import('./AttachDialog')),
  configuration: lazily(() => import('./ConfigurationDialog')),
  dump: lazily(() => import('./DumpDialog')),
  server: lazily(() => import('./ServerDialog')),
  child: lazily(() => import('./ChildPicker')),
};
const PromptDialog = lazily(() => import('./PromptDialog'));

export default function OpenDialogs() {
  const [open, setOpen] = useState<OpenDialog>();
  const prompt = useTopic(openPrompt);
  useIntent(showOpenDialog, setOpen);
  const Open = open && DIALOGS[open];
  return (
    <>
      <Boundary>{Open && <Open onClose={() => setOpen(undefined)} />}</Boundary>
      <Boundary>{prompt && <PromptDialog key={prompt.id} prompt={prompt} />}</Boundary>
    </>
  );
}
