import { useEffect, useMemo } from 'react';
import { residentThreads } from '../../../protocol/resident-threads';
import { useLineAnnotations } from '../../core/annotations';
import { useQuery } from '../../core/query';
import { useSession } from '../../core/session';
import { annotate } from './gutter';
import { untilQuietMs } from './patience';
import { keepResidentThreads, useResidentThreads } from './resident-threads-store';

/** Lists the threads of each stop, and shows them in the editor. */
export default function ResidentThreadsKeeper() {
  const { id, status, stop, selection } = useSession() ?? {};
  const query = useQuery(residentThreads, stop && { stop: stop.id }, { delayMs: untilQuietMs() });
  const fresh = query.loading ? query.progress : query.stale ? undefined : query.data;
  const ended = status !== 'stopped' && status !== 'running';

  // biome-ignore lint/correctness/useExhaustiveDependencies: another session has other threads
  useEffect(() => () => keepResidentThreads(undefined), [id, ended]);
  useEffect(() => {
    if (fresh || query.problem) keepResidentThreads(fresh, stop?.id);
  }, [fresh, query.problem, stop?.id]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the rest of the query does not change
  useEffect(() => useResidentThreads.setState({ query }), [query.loading, query.problem]);

  const annotations = useMemo(
    () => (fresh && !fresh.provisional ? annotate(fresh, selection?.thread) : []),
    [fresh, selection?.thread],
  );
  useLineAnnotations('threads', annotations);
  return null;
}
