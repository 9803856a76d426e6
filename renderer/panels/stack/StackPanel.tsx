import { useState } from 'react';
import { threadKey } from '../../../common/coordinates';
import { isNearestSymbol } from '../../../common/cuda-libraries';
import { baseName, formatLocation, isUserSource } from '../../../common/paths';
import type { ThreadRef } from '../../../protocol/coordinates';
import { type Frame, stackFrames } from '../../../protocol/session';
import { copyText } from '../../../protocol/window';
import { act } from '../../core/messages';
import { useQuery } from '../../core/query';
import { focusThread, useSession } from '../../core/session';
import { Icon } from '../../widgets/Icon';
import { List } from '../../widgets/List';
import { Name } from '../../widgets/Name';
import { NeedsStop, QueryStatus } from '../../widgets/Status';

const PAGE = 50;
const MAX_PAGE = 1000;

const placeOf = ({ file, line, library, address }: Frame) =>
  file && line ? formatLocation({ file, line }) : library ? baseName(library) : address;

export default function StackPanel() {
  const { stop, selection } = useSession() ?? {};
  const thread: ThreadRef | undefined = selection?.thread;
  const owner = `${stop?.halt} ${thread && threadKey(thread)}`;
  const [paging, setPaging] = useState({ owner, from: 0, count: PAGE });
  const { from, count } = paging.owner === owner ? paging : { from: 0, count: PAGE };
  const query = useQuery(stackFrames, stop && thread && { stop: stop.id, thread, from, count }, {
    extent: 'count',
    prefetch: from === 0 && count === PAGE,
  });
  if (!query.data && !stop) return <NeedsStop what="the call stack" />;

  const frames = query.data?.frames ?? [];
  const rows = [...(from > 0 ? ['inner' as const] : []), ...frames, ...(query.data?.more ? ['outer' as const] : [])];
  const activate = (row: (typeof rows)[number]) => {
    if (row === 'inner') setPaging({ owner, from: from - MAX_PAGE, count });
    else if (row === 'outer') setPaging({ owner, from: count === MAX_PAGE ? from + count : from, count: MAX_PAGE });
    else if (thread) void focusThread(thread, row.level);
  };
  const whole = () =>
    frames.map((frame) => `#${frame.level} ${frame.function ?? frame.address} ${placeOf(frame)}`).join('\n');
  return (
    <>
      <QueryStatus query={query} label="Reading the stack" />
      <List
        label="Call stack"
        className={query.stale ? 'stale' : ''}
        items={rows}
        current={rows.findIndex((row) => typeof row === 'object' && row.level === selection?.frame.level)}
        onActivate={activate}
        menu={(row) => [
          ...(typeof row === 'object' && row.function
            ? [{ label: 'Copy function name', run: () => act(copyText, { text: row.function ?? '' }) }]
            : []),
          { label: 'Copy call stack', run: () => act(copyText, { text: whole() }) },
        ]}
      >
        {(row) =>
          typeof row === 'string' ? (
            <span className="link">Show {row} frames</span>
          ) : (
            <>
              <Icon
                name={row.level === selection?.frame.level ? 'debug-stackframe' : 'blank'}
                className={row.level === 0 ? 'tone-warning' : 'tone-ok'}
              />
              <Name name={row.function ?? row.address} className={`grow ${isUserSource(row.file) ? '' : 'muted'}`} />
              {isNearestSymbol(row, frames[row.level - from + 1]) && (
                <span className="badge" title="The library is stripped: this may be only the nearest exported name.">
                  nearest symbol
                </span>
              )}
              <span className="muted" title={row.file ?? row.library}>
                {placeOf(row)}
              </span>
            </>
          )
        }
      </List>
    </>
  );
}
