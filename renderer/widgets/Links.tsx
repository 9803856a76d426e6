import type { ReactNode } from 'react';
import { formatThread } from '../../common/coordinates';
import { formatLocation } from '../../common/paths';
import type { SourceLocation, ThreadRef } from '../../protocol/coordinates';
import { showSource } from '../core/intents';
import { focusThread } from '../core/session';

export const Link = ({ onClick, title, children }: { onClick(): void; title?: string; children: ReactNode }) => (
  <button
    type="button"
    className="link"
    title={title}
    onClick={(event) => {
      event.stopPropagation();
      onClick();
    }}
  >
    {children}
  </button>
);

export const SourceLink = ({ location }: { location: SourceLocation }) => (
  <Link title={`${location.file}:${location.line}`} onClick={() => showSource(location)}>
    {formatLocation(location)}
  </Link>
);

export const ThreadLink = ({ thread, children }: { thread: ThreadRef; children?: ReactNode }) => (
  <Link title={`Focus ${formatThread(thread)}`} onClick={() => focusThread(thread)}>
    {children ?? formatThread(thread)}
  </Link>
);
