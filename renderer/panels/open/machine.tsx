import './open.css';
import { useId, useState } from 'react';
import { z } from 'zod';
import { machineName } from '../../../common/target-names';
import { WarplensError } from '../../../protocol/errors';
import { type Gpu, listGpus, namedConnection } from '../../../protocol/machines';
import { sessionState } from '../../../protocol/session';
import { recentTargets } from '../../../protocol/start';
import type { Connection } from '../../../protocol/target';
import { latest } from '../../core/bridge';
import { type Query, useQuery } from '../../core/query';
import { Icon } from '../../widgets/Icon';
import { QueryStatus } from '../../widgets/Status';

const machineKind = z.enum(['here', 'ssh', 'prefix']);
type Kind = z.infer<typeof machineKind>;

const KINDS: Record<Kind, { label: string; placeholder: string }> = {
  here: { label: 'This machine', placeholder: '' },
  ssh: { label: 'Through ssh', placeholder: 'user@host, or a name from ~/.ssh/config' },
  prefix: { label: 'Behind a command', placeholder: 'docker exec -i NAME' },
};

export interface Machine {
  kind: Kind;
  text: string;
  /** Undefined for this machine, and while the other has no name. */
  connection: Connection | undefined;
  /** Questions may be put to it. Connecting can ask for a password or queue a job, so typing a name does not. */
  reached: boolean;
  gpus: Query<Gpu[], never>;
  change(kind: Kind, text: string, connect?: boolean): void;
}

const inUse = () => latest(sessionState)?.target.connection ?? latest(namedConnection);

/** The state of a `MachineField`. It starts from the machine in use, or else from `earlier`. */
export function useMachine(earlier?: Connection): Machine {
  const [{ kind, text, asked }, set] = useState<{ kind: Kind; text: string; asked: boolean }>(() => {
    const start = inUse() ?? earlier;
    return { kind: start?.kind ?? 'here', text: start ? machineName(start) : '', asked: Boolean(inUse()) };
  });
  const name = text.trim();
  const connection: Connection | undefined =
    kind === 'here' || !name ? undefined : kind === 'ssh' ? { kind, host: name } : { kind, command: name };
  const gpus = useQuery(listGpus, kind === 'here' || (asked && connection) ? { connection } : undefined);
  const reached = kind === 'here' || (asked && gpus.data !== undefined);
  const change: Machine['change'] = (kind, text, connect = false) => set({ kind, text, asked: connect });
  return { kind, text, connection, reached, gpus, change };
}

/** Throws rather than debug here what was meant for elsewhere. */
export function connectionOf({ kind, connection }: Machine): Connection | undefined {
  if (kind !== 'here' && !connection) throw new WarplensError('bad-input', 'The other machine is not named.');
  return connection;
}

export function MachineField({ machine }: { machine: Machine }) {
  const id = useId();
  const { kind, text, connection, reached, gpus, change } = machine;
  const known = latest(recentTargets).flatMap((target) =>
    target.connection?.kind === kind ? machineName(target.connection) : [],
  );
  const connect = () => (gpus.problem ? gpus.retry() : change(kind, text, true));
  return (
    <>
      <label htmlFor={id}>Machine</label>
      <div className="row">
        <select id={id} value={kind} onChange={({ target }) => change(machineKind.parse(target.value), '')}>
          {Object.entries(KINDS).map(([value, { label }]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
        {kind !== 'here' && (
          <>
            <input
              aria-label={kind === 'ssh' ? 'Host' : 'Command prefix'}
              list={`${id}known`}
              className="mono grow"
              placeholder={KINDS[kind].placeholder}
              value={text}
              onChange={({ target }) => change(kind, target.value)}
              onKeyDown={(event) => {
                if (event.key !== 'Enter') return;
                event.preventDefault();
                connect();
              }}
            />
            <datalist id={`${id}known`}>
              {[...new Set(known)].map((value) => (
                <option key={value} value={value} />
              ))}
            </datalist>
            {reached ? (
              <span className="row tone-ok" role="status">
                <Icon name="check" /> Connected
              </span>
            ) : (
              <button type="button" disabled={!connection || gpus.loading} onClick={connect}>
                Connect
              </button>
            )}
          </>
        )}
      </div>
      {kind !== 'here' && (
        <div className="whole-row">
          <QueryStatus query={gpus} label="Connecting" />
        </div>
      )}
    </>
  );
}
