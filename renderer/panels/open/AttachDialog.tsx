import { startSession } from '../../../protocol/session';
import { listProcesses } from '../../../protocol/start';
import { act } from '../../core/messages';
import { useQuery } from '../../core/query';
import { QuickPick } from '../../widgets/QuickPick';
import { QueryStatus } from '../../widgets/Status';

export default function AttachDialog({ onClose }: { onClose(): void }) {
  const processes = useQuery(listProcesses, {});
  const choices = (processes.data ?? []).map(({ pid, user, command, usesCuda }) => ({
    id: String(pid),
    label: command.slice(0, 300),
    detail: `${pid} ${user}`,
    hint: usesCuda && <span className="badge tone-ok">CUDA</span>,
    run: () => act(startSession, { target: { kind: 'attach', pid } }),
  }));
  return (
    <QuickPick title="Attach to a process: search by command, id or user" choices={choices} onClose={onClose}>
      <QueryStatus query={processes} label="Listing processes" />
    </QuickPick>
  );
}
