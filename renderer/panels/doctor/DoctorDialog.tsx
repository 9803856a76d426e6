import './doctor.css';
import { useState } from 'react';
import { formatCheck } from '../../../common/check-text';
import { type Check, runDoctor } from '../../../protocol/doctor';
import { chooseFile, copyText } from '../../../protocol/window';
import { act } from '../../core/messages';
import { useQuery } from '../../core/query';
import { runCommand } from '../../core/run-command';
import { useSession } from '../../core/session';
import { Dialog } from '../../widgets/Dialog';
import { Icon } from '../../widgets/Icon';
import { QueryStatus } from '../../widgets/Status';
import { closeDialog } from './open-dialog';

const LOOKS = {
  ok: { icon: 'pass', tone: 'tone-ok', word: 'OK' },
  warning: { icon: 'warning', tone: 'tone-warning', word: 'Warning' },
  problem: { icon: 'error', tone: 'tone-error', word: 'Problem' },
};

function verdict(checks: Check[]): string {
  const problems = checks.filter(({ status }) => status === 'problem').length;
  if (problems === 0) return 'Nothing stands in the way of debugging GPU code.';
  return `${problems === 1 ? 'One problem stands' : `${problems} problems stand`} in the way of debugging GPU code.`;
}

export default function DoctorDialog() {
  const { target, workspace } = useSession() ?? {};
  const [chosen, setChosen] = useState<string>();
  const program = chosen ?? (target?.kind === 'launch' ? (workspace ?? target.program) : undefined);
  const query = useQuery(runDoctor, { connection: target?.connection, debugger: target?.debugger, program });
  const checks = query.loading ? undefined : query.data;
  const choose = async () =>
    setChosen((await act(chooseFile, { purpose: 'open', title: 'Check a program or a library' })) ?? chosen);
  return (
    <Dialog title="Doctor" onClose={closeDialog}>
      <div className="doctor">
        <QueryStatus query={query} label="Checking the machine" />
        <p role="status">{checks && verdict(checks)}</p>
        {checks && (
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
          <ul aria-label="Checks" tabIndex={0}>
            {checks.map(({ name, status, detail, fix }) => (
              <li key={name + detail}>
                <span className={`row ${LOOKS[status].tone}`}>
                  <Icon name={LOOKS[status].icon} />
                  {LOOKS[status].word}
                </span>
                <strong>{name}</strong>
                <div>
                  {detail}
                  {fix && <div className="muted">{fix}</div>}
                </div>
              </li>
            ))}
          </ul>
        )}
      </div>
      <div className="buttons">
        {!target?.connection && (
          <button type="button" onClick={choose}>
            Check a program…
          </button>
        )}
        <button type="button" onClick={() => runCommand('doctor.bugReport')}>
          Bug report…
        </button>
        <span className="grow" />
        <button
          type="button"
          disabled={!checks}
          onClick={() => act(copyText, { text: checks?.flatMap(formatCheck).join('\n') ?? '' })}
        >
          Copy
        </button>
        <button type="button" disabled={query.loading} onClick={query.retry}>
          Check again
        </button>
        <button type="button" className="primary" onClick={closeDialog}>
          Close
        </button>
      </div>
    </Dialog>
  );
}
