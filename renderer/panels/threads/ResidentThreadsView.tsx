import './threads.css';
import type { ReactNode } from 'react';
import type { ResidentThreads } from '../../../protocol/resident-threads';
import { useSession } from '../../core/session';
import { Empty, NeedsStop, QueryStatus } from '../../widgets/Status';
import { useResidentThreads } from './resident-threads-store';

/** Shows its children once there are threads to show, and says why not until then. */
export function ResidentThreadsView({
  what,
  children,
}: {
  what: string;
  children(resident: ResidentThreads, stale: boolean): ReactNode;
}) {
  const { resident, stop, query } = useResidentThreads();
  const current = useSession()?.stop?.id;
  const stale = stop !== current;
  if (!resident?.total && current === undefined) return <NeedsStop what={what} />;
  return (
    <>
      {query && (
        <QueryStatus
          query={query}
          label={resident && !stale ? 'Looking for barriers and faults' : 'Finding every thread'}
        />
      )}
      {resident?.total === 0 && (
        <Empty>No thread is on a GPU. Stop inside a kernel, or pause while one runs, to see {what}.</Empty>
      )}
      {resident?.caveat && <div className="empty">{resident.caveat}</div>}
      {resident && resident.total > 0 && children(resident, stale)}
    </>
  );
}
