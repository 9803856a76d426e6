import { plural } from '../../../common/counts';
import { cancelNanWatch, nanWatchState } from '../../../protocol/trace';
import { useTopic } from '../../core/bridge';
import { act } from '../../core/messages';
import { Icon } from '../../widgets/Icon';
import { Link } from '../../widgets/Links';

export default function NanStatus() {
  const watch = useTopic(nanWatchState);
  if (watch?.state !== 'watching') return null;
  return (
    <span className="row ellipsis">
      <Icon name="eye" />
      <span className="ellipsis">
        Watching {watch.label} for NaN: {plural(watch.checks, 'check')}
      </span>
      <Link onClick={() => act(cancelNanWatch, undefined)}>Stop watching</Link>
    </span>
  );
}
