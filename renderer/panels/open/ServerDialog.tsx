import { useState } from 'react';
import { sessionState } from '../../../protocol/session';
import { recentTargets } from '../../../protocol/start';
import { latest } from '../../core/bridge';
import { optional, PathField, TargetForm, TextField } from './fields';
import { connectionOf, MachineField, useMachine } from './machine';

const lastServer = () =>
  [latest(sessionState)?.target, ...latest(recentTargets)].find((target) => target?.kind === 'server');

export default function ServerDialog({ onClose }: { onClose(): void }) {
  const [earlier] = useState(lastServer);
  const machine = useMachine(earlier?.connection);
  const [address, setAddress] = useState(earlier?.address ?? '');
  const [program, setProgram] = useState(earlier?.program ?? '');
  return (
    <TargetForm
      title="Connect to a cuda-gdbserver"
      action="Connect"
      target={() => ({
        kind: 'server',
        address: address.trim(),
        program: optional(program),
        connection: connectionOf(machine),
      })}
      onClose={onClose}
    >
      <div className="fields">
        <TextField label="Address" placeholder="HOST:PORT" value={address} onChange={setAddress} />
        <PathField
          label="Program"
          placeholder="Optional: a copy of what the server runs"
          machine={machine}
          value={program}
          onChange={setProgram}
        />
        <MachineField machine={machine} />
      </div>
      <p className="muted">
        cuda-gdb runs on the machine chosen here, and must be of the server's version. Launching through ssh is quicker,
        and opens no port.
      </p>
    </TargetForm>
  );
}
