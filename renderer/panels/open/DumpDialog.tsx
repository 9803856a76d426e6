import { useState } from 'react';
import { sessionState } from '../../../protocol/session';
import { latest } from '../../core/bridge';
import { PathField, required, TargetForm } from './fields';
import { connectionOf, MachineField, useMachine } from './machine';

export default function DumpDialog({ onClose }: { onClose(): void }) {
  const [open] = useState(() => [latest(sessionState)?.target].find((target) => target?.kind === 'dump'));
  const machine = useMachine();
  const [path, setPath] = useState(open?.path ?? '');
  const [core, setCore] = useState(open?.hostCore?.path ?? '');
  const [program, setProgram] = useState(open?.hostCore?.program ?? '');
  return (
    <TargetForm
      title="Open a dump"
      action="Open"
      target={() => ({
        kind: 'dump',
        path: required(path, 'dump'),
        hostCore: core.trim() ? { path: core.trim(), program: required(program, 'program') } : undefined,
        connection: connectionOf(machine),
      })}
      onClose={onClose}
    >
      <div className="fields">
        <PathField
          label="GPU dump"
          placeholder="Plain, gzip, xz or zstd"
          machine={machine}
          value={path}
          onChange={setPath}
        />
        <MachineField machine={machine} />
        <PathField
          label="Host core"
          placeholder="Optional: adds the host's stacks"
          machine={machine}
          value={core}
          onChange={setCore}
        />
        <PathField
          label="Program"
          placeholder="The one that left the host core"
          machine={machine}
          value={program}
          onChange={setProgram}
        />
      </div>
    </TargetForm>
  );
}
