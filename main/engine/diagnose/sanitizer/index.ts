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
import { attached } from '../../attached';
import { tableOf } from '../../control/breakpoints/table';
import type { Session } from '../../control/session';
import type { Engine, Feature } from '../../engine';
import { sessionFindings } from '../findings';
import { requireLaunch, runSanitizer } from './run';
import { excerptNear, judgeSavedLog } from './saved-log';

const OUTPUT_MS = 100;

interface State {
  found: Map<SanitizerTool, Finding[]>;
  /** The `buildOf` that they were found in. */
  build?: string;
  running?: AbortController;
}

const stateOf = attached<Session, State>(() => ({ found: new Map() }));

/** Changes when the program does. */
const buildOf = async ({ host, state }: Session) => JSON.stringify(await host.stat(state.workspace ?? ''));

export const sanitizerFeature: Feature = (engine) => {
  let logCount = 0;
  engine.onSession((session, previous) => {
    const [earlier, lastRun] = [previous && stateOf(previous), previous?.latest(sanitizerRun)];
    const sameLaunch = JSON.stringify(previous?.target) === JSON.stringify(session.target);
    // The user runs the program again to look into what was found. That holds until the program is rebuilt.
    if (sameLaunch && earlier?.found.size)
      session.hooks.loaded.push(async () => {
        if ((await buildOf(session)) !== earlier.build) return;
        stateOf(session).build = earlier.build;
        for (const [tool, findings] of earlier.found) post(session, tool, findings);
        if (lastRun?.status !== 'running') session.publish(sanitizerRun, lastRun);
      });
    session.once('disposed', () => stateOf(session).running?.abort());
  });

  engine.handle(sanitize, ({ target, ...options }, { signal, progress }) =>
    runSanitizer(engine, target, { ...options, signal, onOutput: progress }),
  );

  engine.handle(startSanitizer, ({ tool }, { session }) => {
    requireLaunch(session.target);
    if (stateOf(session).running)
      throw new WarplensError('wrong-state', 'A sanitizer run is under way.', 'Wait for it, or cancel it.');
    sessionFindings(session).track(`Running ${tool}`, runFor(engine, session, tool));
  });
  engine.handle(cancelSanitizer, (_, { session }) => stateOf(session).running?.abort());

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
    await tableOf(session).startErrand(
      { kind: 'line', ...location },
      { only: only && { unit: 'thread', ...only }, untilHit: true },
    );
    await session.run();
  });
};

function post(session: Session, tool: SanitizerTool, findings: Finding[]): void {
  stateOf(session).found.set(tool, findings);
  sessionFindings(session).post(`sanitizer ${tool}`, findings);
}

async function runFor(engine: Engine, session: Session, tool: SanitizerTool): Promise<void> {
  const { target } = session;
  const state = stateOf(session);
  let output = '';
  let timer: NodeJS.Timeout | undefined;
  const show = (run: Omit<SanitizerRun, 'tool' | 'output'>) => {
    clearTimeout(timer);
    timer = undefined;
    session.publish(sanitizerRun, { tool, output, ...run });
  };
  const onProgress = (latest: string) => {
    output = latest;
    timer ??= setTimeout(show, OUTPUT_MS, { status: 'running' });
  };
  state.running = new AbortController();
  show({ status: 'running' });
  try {
    const build = await buildOf(session);
    const { findings, incomplete, program } = await engine.call(
      sanitize,
      { target, tool },
      { signal: state.running.signal, onProgress },
    );
    if (build !== state.build) for (const earlier of state.found.keys()) post(session, earlier, []);
    state.build = build;
    post(session, tool, findings);
    const { exitCode, signal } = program;
    const notes = findings.filter(({ note }) => note).length;
    show({ status: 'done', findings: findings.length - notes, notes, incomplete, exit: { exitCode, signal } });
  } catch (error) {
    const problem = toProblem(error);
    show(problem.code === 'cancelled' ? { status: 'cancelled' } : { status: 'failed', problem });
  } finally {
    state.running = undefined;
  }
}
