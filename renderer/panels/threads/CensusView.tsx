import './threads.css';
import type { ReactNode } from 'react';
import type { Census } from '../../../protocol/census';
import { useSession } from '../../core/session';
import { Empty, NeedsStop, QueryStatus } from '../../widgets/Status';
import { useCensus } from './census-store';

/** Shows its children once there are threads to show, and says why not until then. */
export function CensusView({ what, children }: { what: string; children(census: Census, stale: boolean): ReactNode }) {
  const { census, stop, query } = useCensus();
  const current = useSession()?.stop?.id;
  const stale = stop !== current;
  if (!census?.total && current === undefined) return <NeedsStop what={what} />;
  return (
    <>
      {query && (
        <QueryStatus
          query={query}
          label={census && !stale ? 'Looking for barriers and faults' : 'Finding every thread'}
        />
      )}
      {census?.total === 0 && (
        <Empty>No thread is on a GPU. Stop inside a kernel, or pause while one runs, to see {what}.</Empty>
      )}
      {census?.caveat && <div className="empty">{census.caveat}</div>}
      {census && census.total > 0 && children(census, stale)}
    </>
  );
}
