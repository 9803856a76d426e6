import { plural } from '../../../common/counts';
import { baseName } from '../../../common/paths';
import type { Finding } from '../../../protocol/findings';
import { closeSanitizerLog, sanitizerLog, sanitizerLogSource } from '../../../protocol/sanitizer';
import { useTopic } from '../../core/bridge';
import { act } from '../../core/messages';
import { useQuery } from '../../core/query';
import { Dialog } from '../../widgets/Dialog';
import { Icon } from '../../widgets/Icon';
import { Entry } from './Entry';
import { SourceLines } from './parts';

/** The findings of a saved compute-sanitizer log, which belong to no session. */
export default function SavedLog() {
  const log = useTopic(sanitizerLog);
  if (!log) return null;
  const { name, findings, incomplete } = log;
  const alarms = findings.filter(({ note }) => !note).length;
  const close = () => act(closeSanitizerLog, undefined);
  const verdict =
    alarms > 0
      ? `${plural(alarms, 'finding')}${incomplete ? ', and there may be more' : ''}`
      : incomplete
        ? 'Not checked to the end'
        : 'No findings';
  return (
    <Dialog title={`compute-sanitizer log ${baseName(name)}`} onClose={close}>
      <div className="row">
        {incomplete && <Icon name="warning" className="tone-warning" />}
        <span role="status" className="grow">
          {verdict}. {incomplete}
        </span>
        <button type="button" onClick={close}>
          Close
        </button>
      </div>
      {findings.length > 0 && (
        <div className="saved-log">
          {findings.map((finding, position) => (
            <Entry
              // biome-ignore lint/suspicious/noArrayIndexKey: two findings may read the same
              key={position}
              finding={finding}
              leads={position === 0}
              unlinked
              source={<Source finding={finding} position={position} />}
            />
          ))}
        </div>
      )}
    </Dialog>
  );
}

function Source({ finding, position }: { finding: Finding; position: number }) {
  const { data } = useQuery(sanitizerLogSource, { finding: position });
  return (
    data && (
      <SourceLines firstLine={data.firstLine} lines={data.lines} current={finding.location?.line}>
        From {data.path} as it is now, which may not be what the program was built from.
      </SourceLines>
    )
  );
}
