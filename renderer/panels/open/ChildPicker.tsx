import { childProcesses } from '../../../protocol/launching';
import { startSession } from '../../../protocol/session';
import { useTopic } from '../../core/bridge';
import { act } from '../../core/messages';
import { useSession } from '../../core/session';
import { QuickPick } from '../../widgets/QuickPick';

export default function ChildPicker({ onClose }: { onClose(): void }) {
  const children = useTopic(childProcesses);
  const target = useSession()?.target;
  if (target?.kind !== 'launch') return null;
  const restart = (followChild?: number) => () => act(startSession, { target: { ...target, followChild } });
  const choices = target.followChild
    ? [{ id: 'parent', label: 'Debug the parent', run: restart() }]
    : children.map(({ number, pid, command }) => ({
        id: String(number),
        label: command ?? 'A process that ended at once',
        detail: `child ${number}, process ${pid}`,
        run: restart(number),
      }));
  return <QuickPick title="Restart, and follow this process" choices={choices} onClose={onClose} />;
}
