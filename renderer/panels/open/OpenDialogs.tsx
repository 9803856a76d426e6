import { useState } from 'react';
import { lazily } from '../../core/contributions';
import { showAttachDialog, showLaunchDialog, useIntent } from '../../core/intents';

const LaunchDialog = lazily(() => import('./LaunchDialog'));
const AttachDialog = lazily(() => import('./AttachDialog'));

export default function OpenDialogs() {
  const [open, setOpen] = useState<'launch' | 'attach'>();
  useIntent(showLaunchDialog, () => setOpen('launch'));
  useIntent(showAttachDialog, () => setOpen('attach'));
  const close = () => setOpen(undefined);
  if (!open) return null;
  return open === 'launch' ? <LaunchDialog onClose={close} /> : <AttachDialog onClose={close} />;
}
