import type { ReactNode } from 'react';
import { startSession } from '../../../protocol/session';
import { listProcesses } from '../../../protocol/start';
import type { Connection } from '../../../protocol/target';
import { act } from '../../core/messages';
import { useQuery } from '../../core/query';
import { QuickPick } from '../../widgets/QuickPick';
import { QueryStatus } from '../../widgets/Status';
import { MachineField, useMachine } from './machine';

export default function AttachDialog({ onClose }: { onClose(): void }) {
  const machine = useMachine();
  const { connection, reached } = machine;
  const attach = (pid: number) => act(startSession, { target: { kind: 'attach', pid, connection } });
  return (
    <ProcessPicker on={reached ? { connection } : undefined} onPick={attach} onClose={onClose}>
      <div className="fields picker-fields">
        <MachineField machine={machine} />
      </div>
    </ProcessPicker>
  );
}

interface ProcessPickerProps {
  /** Undefined until the machine is reached. */
  on: { connection?: Connection } | undefined;
  onPick(pid: number): unknown;
  onClose(): void;
  children?: ReactNode;
}

export function ProcessPicker({ on, onPick, onClose, children }: ProcessPickerProps) {
  const processes = useQuery(listProcesses, on);
  const choices = ((on && processes.data) ?? []).map(({ pid, user, command, usesCuda }) => ({
    id: String(pid),
    label: command.slice(0, 300),
    detail: `${pid} ${user}`,
    hint: usesCuda && <span className="badge tone-ok">CUDA</span>,
    run: () => onPick(pid),
  }));
  return (
    <QuickPick title="Attach to a process: search by command, id or user" choices={choices} onClose={onClose}>
      {children}
      <QueryStatus query={processes} label="Listing processes" />
    </QuickPick>
  );
}
