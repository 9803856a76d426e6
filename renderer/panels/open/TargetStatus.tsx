import { machineName } from '../../../common/target-names';
import { childProcesses, launcherRank } from '../../../protocol/launching';
import { useTopic } from '../../core/bridge';
import { showProblem } from '../../core/messages';
import { useSession } from '../../core/session';
import { Icon } from '../../widgets/Icon';
import { Link } from '../../widgets/Links';
import { showOpenDialog } from './intents';
import './open.css';

/** In the status bar: where the program runs, and what of it is not being debugged. */
export default function TargetStatus() {
  const target = useSession()?.target;
  const rank = useTopic(launcherRank);
  const children = useTopic(childProcesses, (all) => all.length);
  const followed = target?.kind === 'launch' ? target.followChild : undefined;
  const machine = target?.connection && machineName(target.connection);
  const { name, ignoredKeys = [] } = target?.configuration ?? {};
  const ignored = `These keys of "${name}" are ignored: ${ignoredKeys.join(', ')}.`;
  return (
    <>
      {ignoredKeys.length > 0 && (
        <Link title={ignored} onClick={() => showProblem({ message: ignored })}>
          <span className="ellipsis target-status">Ignored: {ignoredKeys.join(', ')}</span>
        </Link>
      )}
      {(followed || children > 0) && (
        <Link title="Only one process is debugged. Choose which." onClick={() => showOpenDialog('child')}>
          {followed ? `Following child ${followed}` : `Follow a child (${children})…`}
        </Link>
      )}
      {rank && <span>{rank}</span>}
      {machine && (
        <span className="ellipsis target-status" title={`cuda-gdb runs on ${machine}`}>
          <Icon name="remote" /> {machine}
        </span>
      )}
    </>
  );
}
