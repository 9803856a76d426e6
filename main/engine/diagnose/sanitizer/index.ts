import { resolve } from 'node:path';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import type { Finding } from '../../../../protocol/findings';
import {
  cancelSanitizer,
  closeSanitizerLog,
  debugToLine,
  openSanitizerLog,
  type SanitizerRun,
  type SanitizerTool,
  sanitize,
  sanitizerLog,
  sanitizerLogSource,
  sanitizerRun,
  startSanitizer,
} from '../../../../protocol/sanitizer';
import type { BreakpointTable } from '../../control/breakpoints/table';
import type { Session } from '../../control/session';
import type { Engine, PerSession } from '../../engine';
import { throttled } from '../../throttle';
import type { SessionFindings } from '../findings';
import { requireLaunch, runSanitizer } from './run';
import { excerptNear, judgeSavedLog } from './saved-log';

const OUTPUT_MS = 100;

/** Changes when the program does. */
const buildOf = async ({ host, state }: Session) => JSON.stringify(await host.stat(state.workspace ?? ''));

/** The runs that the user starts beside a session, and what they have found. */
class SanitizerRuns {
  running: AbortController | undefined;
  private readonly found = new Map<SanitizerTool, Finding[]>();
  /** The `buildOf` that they were found in. */
  private build: string | undefined;

  constructor(
    private readonly session: Session,
    private readonly posted: SessionFindings,
  ) {
    session.once('disposed', () => this.running?.abort());
  }

  /** The user runs the program again to look into what was found. That holds until the program is rebuilt. */
  inherit({ session: previous, found, build }: SanitizerRuns): void {
    const { session } = this;
    if (found.size === 0 || JSON.stringify(previous.target) !== JSON.stringify(session.target)) return;
    const lastRun = previous.latest(sanitizerRun);
    session.hooks.loaded.push(async () => {
      if ((await buildOf(session)) !== build) return;
      this.build = build;
      for (const [tool, findings] of found) this.post(tool, findings);
      if (lastRun?.status !== 'running') session.publish(sanitizerRun, lastRun);
    });
  }

  async run(engine: Engine, tool: SanitizerTool): Promise<void> {
    const { session } = this;
    let output = '';
    const show = (run: Omit<SanitizerRun, 'tool' | 'output'>) =>
      session.publish(sanitizerRun, { tool, output, ...run });
    const running = new AbortController();
    const showOutput = throttled(OUTPUT_MS, () => this.running === running && show({ status: 'running' }));
    const onOutput = (latest: string) => {
      output = latest;
      showOutput();
    };
    this.running = running;
    show({ status: 'running' });
    try {
      const build = await buildOf(session);
      const { findings, incomplete, program } = await runSanitizer(engine, session.target, {
        tool,
        signal: running.signal,
        onOutput,
      });
      if (build !== this.build) for (const earlier of this.found.keys()) this.post(earlier, []);
      this.build = build;
      this.post(tool, findings);
      const { exitCode, signal } = program;
      const notes = findings.filter(({ note }) => note).length;
      show({ status: 'done', findings: findings.length - notes, notes, incomplete, exit: { exitCode, signal } });
    } catch (error) {
      const problem = toProblem(error);
      show(problem.code === 'cancelled' ? { status: 'cancelled' } : { status: 'failed', problem });
    } finally {
      this.running = undefined;
    }
  }

  private post(tool: SanitizerTool, findings: Finding[]): void {
    this.found.set(tool, findings);
    this.posted.post(`sanitizer ${tool}`, findings);
  }
}

export function sanitizerFeature(
  engine: Engine,
  findingsOf: PerSession<SessionFindings>,
  tableOf: PerSession<BreakpointTable>,
): void {
  let logCount = 0;
  const runsOf = engine.perSession((session) => new SanitizerRuns(session, findingsOf(session)));
  engine.onSession((session, replaced) => replaced && runsOf(session).inherit(runsOf(replaced)));

  engine.handle(sanitize, ({ target, ...options }, { signal, progress }) =>
    runSanitizer(engine, target, { ...options, signal, onOutput: progress }),
  );

  engine.handle(startSanitizer, ({ tool }, { session }) => {
    requireLaunch(session.target);
    if (runsOf(session).running)
      throw new WarplensError('wrong-state', 'A sanitizer run is under way.', 'Wait for it, or cancel it.');
    findingsOf(session).track(`Running ${tool}`, runsOf(session).run(engine, tool));
  });
  engine.handle(cancelSanitizer, (_, { session }) => runsOf(session).running?.abort());

  engine.handle(openSanitizerLog, async ({ path, name = path }) => {
    const { findings, incomplete } = await judgeSavedLog(path, name);
    // Nothing is known of the launch, so it cannot be debugged from here.
    engine.publish(sanitizerLog, {
      id: ++logCount,
      name,
      findings: findings.map(({ actions, ...finding }) => finding),
      incomplete,
    });
  });
  engine.handle(closeSanitizerLog, () => engine.publish(sanitizerLog, undefined));
  engine.handle(sanitizerLogSource, ({ finding }) => {
    const log = engine.latest(sanitizerLog);
    const location = log?.findings[finding]?.location;
    return location && excerptNear(resolve(engine.options.cwd, log.name), location);
  });

  engine.handle(debugToLine, async ({ location, only }, { session: previous }) => {
    const session = await engine.startSession(requireLaunch(previous.target), false, previous);
    await tableOf(session).setDestination(
      { kind: 'line', ...location },
      { only: only && { unit: 'thread', ...only }, untilHit: true },
    );
    await session.run();
  });
}
