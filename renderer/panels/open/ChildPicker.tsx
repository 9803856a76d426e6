import { childProcesses, startAgain } from '../../../protocol/launching';
import { useTopic } from '../../core/bridge';
import { act } from '../../core/messages';
import { useSession } from '../../core/session';
import { QuickPick } from '../../widgets/QuickPick';

export default function ChildPicker({ onClose }: { onClose(): void }) {
  const children = useTopic(childProcesses);
  const target = useSession()?.target;
  if (target?.kind !== 'launch') return null;
  const configuration = target.configuration && {
    ...target.configuration,
    overridden: [...(target.configuration.overridden ?? []), 'followChild'],
  };
  const restart = (followChild?: number) => () =>
    act(startAgain, { target: { ...target, followChild, configuration } });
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
