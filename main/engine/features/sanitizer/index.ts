import { toProblem, WarplensError } from '../../../../protocol/errors';
import type { Finding } from '../../../../protocol/findings';
import {
  cancelSanitizer,
  debugToLine,
  type SanitizerRun,
  type SanitizerTool,
  sanitize,
  sanitizerRun,
  startSanitizer,
} from '../../../../protocol/sanitizer';
import type { LaunchTarget, Target } from '../../../../protocol/target';
import { attached } from '../../attached';
import type { Feature } from '../../engine';
import type { Session } from '../../session';
import { tableOf } from '../breakpoints/table';
import { findingsBoard } from '../findings/board';
import { runSanitizer } from './run';

const OUTPUT_MS = 100;

const stateOf = attached<Session, { found: Map<SanitizerTool, Finding[]>; running?: AbortController }>(() => ({
  found: new Map(),
}));

export const sanitizerFeature: Feature = (engine) => {
  engine.onSession((session) => {
    engine.publish(sanitizerRun, undefined);
    session.once('disposed', () => stateOf(session).running?.abort());
  });

  engine.handle(sanitize, ({ target, ...options }, { signal, progress }) => {
    const launch = requireLaunch(target);
    return engine.withHost(
      launch.connection,
      (host) => runSanitizer(host, launch, { ...options, root: engine.options.root, signal, onOutput: progress }),
      signal,
    );
  });

  engine.handle(startSanitizer, ({ tool }) => {
    const session = engine.requireSession();
    requireLaunch(session.target);
    if (stateOf(session).running)
      throw new WarplensError('wrong-state', 'A sanitizer run is under way.', 'Wait for it, or cancel it.');
    findingsBoard(session).track(`Running ${tool}`, runFor(session, tool));
  });
  engine.handle(cancelSanitizer, () => engine.session && stateOf(engine.session).running?.abort());

  engine.handle(debugToLine, async ({ location, only }) => {
    const previous = engine.requireSession();
    const lastRun = engine.latest(sanitizerRun);
    const session = await engine.startSession(requireLaunch(previous.target), false);
    for (const [tool, findings] of stateOf(previous).found) post(session, tool, findings);
    if (lastRun?.status !== 'running') engine.publish(sanitizerRun, lastRun);
    await tableOf(session).startErrand(
      { kind: 'line', ...location },
      { only: only && { unit: 'thread', ...only }, untilHit: true },
    );
    await session.run();
  });
};

function requireLaunch(target: Target): LaunchTarget {
  if (target.kind === 'launch') return target;
  throw new WarplensError(
    'unsupported',
    'compute-sanitizer must start the program itself, so it cannot check a dump or a running process.',
    'Launch the program.',
  );
}

function post(session: Session, tool: SanitizerTool, findings: Finding[]): void {
  stateOf(session).found.set(tool, findings);
  findingsBoard(session).post(`sanitizer ${tool}`, findings);
}

async function runFor(session: Session, tool: SanitizerTool): Promise<void> {
  const { engine, target } = session;
  const state = stateOf(session);
  let output = '';
  let timer: NodeJS.Timeout | undefined;
  const show = (run: Omit<SanitizerRun, 'tool' | 'output'>) => {
    clearTimeout(timer);
    timer = undefined;
    if (engine.session === session) engine.publish(sanitizerRun, { tool, output, ...run });
  };
  const onProgress = (latest: string) => {
    output = latest;
    timer ??= setTimeout(show, OUTPUT_MS, { status: 'running' });
  };
  state.running = new AbortController();
  show({ status: 'running' });
  try {
    const { findings, program } = await engine.call(
      sanitize,
      { target, tool },
      { signal: state.running.signal, onProgress },
    );
    post(session, tool, findings);
    const { exitCode, signal } = program;
    show({ status: 'done', findings: findings.filter(({ note }) => !note).length, exit: { exitCode, signal } });
  } catch (error) {
    const problem = toProblem(error);
    show(problem.code === 'cancelled' ? { status: 'cancelled' } : { status: 'failed', problem });
  } finally {
    state.running = undefined;
  }
}
