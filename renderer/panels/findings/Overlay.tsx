import { sanitizerLog } from '../../../protocol/sanitizer';
import { useTopic } from '../../core/bridge';
import { lazily } from '../../core/contributions';

const SavedLog = lazily(() => import('./SavedLog'));

export default function Overlay() {
  const id = useTopic(sanitizerLog, (log) => log?.id);
  return id !== undefined && <SavedLog key={id} />;
}
