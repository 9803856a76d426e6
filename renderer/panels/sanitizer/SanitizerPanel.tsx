import './sanitizer.css';
import { plural } from '../../../common/counts';
import {
  cancelSanitizer,
  type SanitizerRun,
  type SanitizerTool,
  sanitizerRun,
  sanitizerTool,
  startSanitizer,
} from '../../../protocol/sanitizer';
import { useTopic } from '../../core/bridge';
import { showPanel } from '../../core/intents';
import { act } from '../../core/messages';
import { useSession } from '../../core/session';
import { Link } from '../../widgets/Links';
import { Empty, ProblemView, Progress } from '../../widgets/Status';

const FINDS: Record<SanitizerTool, string> = {
  memcheck: 'accesses out of bounds or misaligned, failed calls, and memory held at exit',
  racecheck: 'races in shared memory',
  initcheck: 'reads of global memory that was never written',
  synccheck: 'barriers that not all of their threads reach',
};

export default function SanitizerPanel() {
  const launched = useSession()?.target.kind === 'launch';
  const run = useTopic(sanitizerRun);
  if (!launched) return <Empty>Launch a program to check it with compute-sanitizer.</Empty>;
  const running = run?.status === 'running';
  return (
    <>
      <div className="panel-bar">
        {sanitizerTool.options.map((tool) => (
          <button
            key={tool}
            type="button"
            title={`Finds ${FINDS[tool]}`}
            disabled={running}
            onClick={() => act(startSanitizer, { tool })}
          >
            {tool}
          </button>
        ))}
        <span role="status">{run && <Outcome run={run} />}</span>
      </div>
      {run?.problem && <ProblemView problem={run.problem} />}
      {run ? (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
        <section className="panel-body sanitizer-output" aria-label="The program's output" tabIndex={0}>
          <pre>{run.output}</pre>
        </section>
      ) : (
        <Empty>
          Runs the same launch once more, without the debugger.
          {sanitizerTool.options.map((tool) => (
            <div key={tool}>
              <strong>{tool}</strong> finds {FINDS[tool]}.
            </div>
          ))}
        </Empty>
      )}
      {running && <Progress label={`Running ${run.tool}`} onCancel={() => act(cancelSanitizer, undefined)} />}
    </>
  );
}

function Outcome({ run: { tool, status, findings = 0, notes = 0, incomplete, exit } }: { run: SanitizerRun }) {
  if (status === 'cancelled') return `${tool} was cancelled.`;
  if (status !== 'done') return null;
  const link = (count: number, noun: string) => (
    <Link onClick={() => showPanel({ id: 'findings' })}>{count === 1 ? `one ${noun}` : plural(count, noun)}</Link>
  );
  const told = findings > 0 ? link(findings, 'finding') : notes > 0 && link(notes, 'note');
  return (
    <>
      {tool} {told ? <>has {told}</> : 'found nothing'}
      {incomplete ? `, but the check is not complete. ${incomplete}` : '.'}
      {Boolean(exit?.exitCode) && ` The program exited with code ${exit?.exitCode}.`}
    </>
  );
}
