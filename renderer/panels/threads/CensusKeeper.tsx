import { useEffect, useMemo } from 'react';
import { threadCensus } from '../../../protocol/census';
import { useLineAnnotations } from '../../core/annotations';
import { useQuery } from '../../core/query';
import { useSession } from '../../core/session';
import { keepCensus, useCensus } from './census-store';
import { annotate } from './gutter';
import { untilQuietMs } from './patience';

/** Takes the census of each stop, and shows it in the editor. */
export default function CensusKeeper() {
  const { id, status, stop, selection } = useSession() ?? {};
  const query = useQuery(threadCensus, stop && { stop: stop.id }, { delayMs: untilQuietMs() });
  const fresh = query.loading ? query.progress : query.stale ? undefined : query.data;
  const ended = status !== 'stopped' && status !== 'running';

  // biome-ignore lint/correctness/useExhaustiveDependencies: another session has other threads
  useEffect(() => () => keepCensus(undefined), [id, ended]);
  useEffect(() => {
    if (fresh || query.problem) keepCensus(fresh, stop?.id);
  }, [fresh, query.problem, stop?.id]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the rest of the query does not change
  useEffect(() => useCensus.setState({ query }), [query.loading, query.problem]);

  const annotations = useMemo(
    () => (fresh && !fresh.provisional ? annotate(fresh, selection?.thread) : []),
    [fresh, selection?.thread],
  );
  useLineAnnotations('threads', annotations);
  return null;
}
