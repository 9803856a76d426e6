import { type ReactNode, useState } from 'react';
import { CERTAINTY_WORDS, type Finding, findingsState, threadRuns } from '../../../protocol/findings';
import { foldName } from '../../../protocol/names';
import { plural } from '../../../protocol/thread-ranges';
import { copyText } from '../../../protocol/window';
import { useTopic } from '../../core/bridge';
import { showMemory } from '../../core/intents';
import { act } from '../../core/messages';
import { runCommand } from '../../core/run-command';
import { focusThread, useSession } from '../../core/session';
import { Link, SourceLink, ThreadLink } from '../../widgets/Links';
import { Empty, Progress } from '../../widgets/Status';
import { culpritOf, threadOf } from './commands';
import { Actions, FindingIcon, Prose } from './parts';
import './findings.css';

const RUNS_SHOWN = 6;

export default function FindingsPanel() {
  const { findings, pending } = useTopic(findingsState);
  const session = useSession();
  const canHang = session?.abilities.live && (session.status === 'running' || session.status === 'stopped');
  return (
    <>
      {findings.length === 0 ? (
        <Empty>
          No GPU fault, host crash, failed call or missed breakpoint so far.{' '}
          {canHang && <Link onClick={() => runCommand('findings.explainHang')}>Why is it stuck?</Link>}
          {session?.target.kind === 'launch' && (
            <div>
              Races and small overruns raise no fault. If a result is wrong, run{' '}
              <Link onClick={() => runCommand('sanitizer.memcheck')}>memcheck</Link> and{' '}
              <Link onClick={() => runCommand('sanitizer.racecheck')}>racecheck</Link>.
            </div>
          )}
        </Empty>
      ) : (
        <div className="panel-body">
          {findings.map((finding, position) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: two findings may read the same
            <Entry key={`${position} ${finding.kind}`} finding={finding} leads={position === 0} />
          ))}
        </div>
      )}
      {pending[0] && <Progress label={pending[0]} />}
    </>
  );
}

function Entry({ finding, leads }: { finding: Finding; leads: boolean }) {
  const [open, setOpen] = useState(finding.kind === 'hang' || (leads && !finding.note));
  return (
    <details className="finding" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <FindingIcon finding={finding} />
        <span className={finding.note ? 'grow muted' : 'grow'}>
          <Prose text={finding.summary} />
        </span>
        <span className="badge">{finding.note ? 'note' : finding.kind.replaceAll('-', ' ')}</span>
      </summary>
      {open && <Details finding={finding} />}
    </details>
  );
}

const Fact = ({ label, children }: { label: string; children: ReactNode[] }) =>
  children.length > 0 && (
    <>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </>
  );

const lines = (sentences: string[] = []) =>
  [...new Set(sentences)].map((text) => (
    <div key={text}>
      <Prose text={text} />
    </div>
  ));

function Details({ finding }: { finding: Finding }) {
  const { summary, evidence, missing = [], advice, warning, address, space } = finding;
  const stopped = useSession()?.status === 'stopped';
  const copy = () => act(copyText, { text: [summary, ...evidence, ...missing, advice].join('\n') });
  const showAddress = async () => {
    const culprit = culpritOf(finding);
    // Shared and local memory are the guilty thread's own.
    if (culprit) await focusThread(culprit);
    if (address) showMemory({ expression: address, space });
  };
  return (
    <dl>
      <Fact label="Threads">{threadsOf(finding)}</Fact>
      <Fact label="Where">{placesOf(finding)}</Fact>
      <Fact label="Evidence">{lines(evidence)}</Fact>
      <Fact label="Missing">{lines(missing)}</Fact>
      <Fact label="Next">{lines(warning ? [advice, warning] : [advice])}</Fact>
      <dd className="finding-actions">
        <Actions finding={finding} />
        {address && stopped && (
          <button type="button" onClick={showAddress}>
            Memory at <code>{address}</code>
          </button>
        )}
        <button type="button" onClick={copy}>
          Copy
        </button>
      </dd>
    </dl>
  );
}

function threadsOf(finding: Finding): ReactNode[] {
  const { threads = [], threadCount = threads.length, certainty } = finding;
  const runs = threadRuns(threads);
  const shown = runs.slice(0, RUNS_SHOWN).map(({ first, label }) => {
    const thread = threadOf(finding, first);
    return <span key={label}>{thread ? <ThreadLink thread={thread}>{label}</ThreadLink> : label}</span>;
  });
  if (shown.length === 0) return [];
  return [
    <div key="threads" className="finding-chain">
      {shown}
      {(runs.length > RUNS_SHOWN || threadCount > threads.length) && (
        <span>{plural(threadCount, 'thread')} in all</span>
      )}
      {certainty && <span className="badge">{CERTAINTY_WORDS[certainty]}</span>}
    </div>,
  ];
}

function placesOf(finding: Finding): ReactNode[] {
  const { location, places = location ? [{ label: finding.kernel ?? '', location }] : [] } = finding;
  if (places.length === 0) return [];
  return [
    <div key="places" className="finding-chain">
      {places.map((place, position) => {
        const thread = threadOf(finding, place.thread);
        const label = foldName(place.label);
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: a chain may pass one place twice
          <span key={position}>
            {thread ? <ThreadLink thread={thread}>{label}</ThreadLink> : label}
            {place.location && label && ' at '}
            {place.location && <SourceLink location={place.location} />}
          </span>
        );
      })}
    </div>,
  ];
}
