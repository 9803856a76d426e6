import './threads.css';
import { Fragment, useState } from 'react';
import { formatDim3, formatThread, threadKey } from '../../../common/coordinates';
import { formatLocation } from '../../../common/paths';
import { groupOfThread } from '../../../common/thread-layout';
import { formatGroupLine, formatWait } from '../../../common/thread-ranges';
import type { GpuThread } from '../../../protocol/coordinates';
import { type ComparedRow, compareThreads, pinnedThreads } from '../../../protocol/pins';
import { useTopic } from '../../core/bridge';
import { useQuery } from '../../core/query';
import { useSession } from '../../core/session';
import { IconButton } from '../../widgets/Icon';
import { ThreadLink } from '../../widgets/Links';
import { Name } from '../../widgets/Name';
import { Empty, NeedsStop, QueryStatus } from '../../widgets/Status';
import { ValueText } from '../../widgets/ValueText';
import { untilQuietMs } from './patience';
import { isPinned, togglePin } from './pins';
import { useResidentThreads } from './resident-threads-store';

const textsOf = ({ values }: ComparedRow) =>
  values.map((value) => (value?.state === 'available' ? value.text : undefined));
const differs = (row: ComparedRow) => new Set(textsOf(row).filter((text) => text !== undefined)).size > 1;

/** A long array shows only its start, so it may differ unseen. */
const mayDiffer = (row: ComparedRow) => differs(row) || textsOf(row).some((text) => text?.includes('...'));

/** The pinned threads and the focused one, side by side. */
export default function PinsPanel() {
  const { stop, selection } = useSession() ?? {};
  const pins = useTopic(pinnedThreads);
  const resident = useResidentThreads((kept) => (kept.stop === stop?.id ? kept.resident : undefined));
  const [onlyDifferent, setOnlyDifferent] = useState(false);
  const focus = selection?.thread.kind === 'gpu' ? selection.thread : undefined;
  const threads = focus && !isPinned(focus) ? [...pins, focus] : pins;
  const level = selection?.frame.level ?? 0;
  const scope = focus && level > 0 ? { thread: focus, frame: level } : undefined;
  const query = useQuery(compareThreads, stop && pins.length > 0 ? { stop: stop.id, threads, scope } : undefined, {
    delayMs: untilQuietMs(),
    // Each column of an answer names its own thread.
    extent: 'threads',
  });
  if (pins.length === 0)
    return <Empty>Pin threads to compare their variables: press Alt+P, or right-click a thread in the GPU map.</Empty>;
  if (!query.data)
    return stop ? (
      <QueryStatus query={query} label="Reading pinned threads" />
    ) : (
      <NeedsStop what="the pinned threads' variables" />
    );

  const { columns, functions } = query.data;
  /** A waiter's stack names the line after its barrier. */
  const barrierOf = (thread: GpuThread) => {
    const group = resident && groupOfThread(resident, thread);
    return group?.waiting && `${formatWait(group.waiting)}, ${formatGroupLine(group)}`;
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <div className={`panel-body ${query.stale ? 'stale' : ''}`} tabIndex={0}>
      <QueryStatus query={query} label="Reading pinned threads" />
      <table className="pins" aria-label="Variables of pinned threads">
        <thead>
          <tr>
            <td>
              <label className="row">
                <input
                  type="checkbox"
                  checked={onlyDifferent}
                  onChange={({ target }) => setOnlyDifferent(target.checked)}
                />
                Only differences
              </label>
            </td>
            {columns.map(({ thread, location, absence }) => (
              <th
                key={threadKey(thread)}
                scope="col"
                aria-current={(focus && threadKey(focus) === threadKey(thread)) || undefined}
              >
                <div className="row">
                  <IconButton
                    icon={isPinned(thread) ? 'pinned' : 'pin'}
                    label={`${isPinned(thread) ? 'Unpin' : 'Pin'} ${formatThread(thread)}`}
                    onClick={() => togglePin(thread)}
                  />
                  <ThreadLink thread={thread}>
                    {formatDim3(thread.block)} {formatDim3(thread.thread)}
                  </ThreadLink>
                  <span className="muted" title={absence}>
                    {absence ? 'not resident' : (barrierOf(thread) ?? (location && formatLocation(location)))}
                  </span>
                </div>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {functions.map(({ name, file, rows }) => (
            <Fragment key={`${name} ${file}`}>
              <tr className="pins-function">
                <th colSpan={columns.length + 1} scope="rowgroup">
                  <Name name={name} />
                </th>
              </tr>
              {rows
                .filter((row) => !onlyDifferent || mayDiffer(row))
                .map((row) => (
                  <tr key={row.name} className={differs(row) ? 'differs' : ''}>
                    <th scope="row" className="mono">
                      {row.name}{' '}
                      {differs(row) && (
                        <span className="tone-warning" title="Differs between threads">
                          ≠
                        </span>
                      )}
                    </th>
                    {columns.map(({ thread, absence }, at) => (
                      <td key={threadKey(thread)}>
                        <div className="row">
                          {row.values[at] ? (
                            <ValueText value={row.values[at]} />
                          ) : (
                            !absence && <span className="value missing">not in scope</span>
                          )}
                        </div>
                      </td>
                    ))}
                  </tr>
                ))}
            </Fragment>
          ))}
        </tbody>
      </table>
    </div>
  );
}
