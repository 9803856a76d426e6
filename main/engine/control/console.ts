import { parsePlace } from '../../../common/breakpoint-text';
import { completeConsoleCommand, readConsole, runConsoleCommand } from '../../../protocol/console';
import { toProblem, WarplensError } from '../../../protocol/errors';
import { selectedScope } from '../../../protocol/session';
import { completeLine, mayMakeAlias, parseConsoleLine, withoutAlias } from '../backends/cuda-gdb/console';
import type { Engine, PerSession } from '../engine';
import { runScript } from '../hosts/run';
import type { BreakpointTable } from './breakpoints/table';
import type { Session } from './session';
import { listFrames } from './stack';

export function consoleFeature(engine: Engine, tables: PerSession<BreakpointTable>): void {
  const consoles = engine.perSession((session) => new Console(session, tables(session)));
  engine.handle(readConsole, ({ count }, { session }) => session.transcript.lines.slice(-count));
  engine.handle(runConsoleCommand, ({ line }, { session }) => consoles(session).enter(line));
  engine.handle(completeConsoleCommand, ({ line }, { session, signal }) => {
    const scope = selectedScope(session.state)?.scope;
    return session.stop && scope
      ? session.stop.read(scope, (tx) => completeLine(tx, line), { signal })
      : completeLine(session.gdb, line);
  });
}

/** Turns a typed command into the request that a button would make, or else hands it to cuda-gdb. */
class Console {
  private mayHaveAliases: boolean;

  constructor(
    private readonly session: Session,
    private readonly table: BreakpointTable,
  ) {
    this.mayHaveAliases = session.target.setup?.commands?.some(({ text }) => mayMakeAlias(text.trim())) ?? false;
  }

  async enter(line: string): Promise<void> {
    const { transcript } = this.session;
    transcript.addLine(line, 'input');
    try {
      await this.execute(line.trim());
    } catch (error) {
      const { message, remedy } = toProblem(error);
      // cuda-gdb has usually said the same on its log stream.
      if (transcript.lines.at(-1)?.text === message) transcript.lines.pop();
      transcript.addLine([message, remedy].filter(Boolean).join(' '), 'error');
    }
  }

  private async execute(line: string): Promise<unknown> {
    const { session, table } = this;
    const { control, gdb, transcript } = session;
    if (!session.alive) throw new WarplensError('wrong-state', 'cuda-gdb is not running.', 'Press F5 to start again.');
    let request = parseConsoleLine(line);
    if (request.kind === 'other' && this.mayHaveAliases) request = parseConsoleLine(await withoutAlias(gdb, line));
    this.mayHaveAliases ||= mayMakeAlias(line);
    switch (request.kind) {
      case 'run':
        return session.run(request);
      case 'continue': {
        const { typed, passes } = request;
        const hit = session.state.stop?.breakpoint;
        const before = passes ? async () => transcript.addLine(await table.letPass(hit, passes)) : undefined;
        return control.resume('continue', { typed, before });
      }
      case 'step':
        return control.resume(request.action, request);
      case 'advance':
        return this.advance(request.place, request.inThisFrame);
      case 'pause':
        return control.pause();
      case 'quit':
        return session.end();
      case 'detach':
        if (session.target.kind === 'launch' && session.state.pid)
          transcript.addLine('The program keeps its terminal, and so ends when you leave this session.');
        return session.detach();
      case 'environment':
        return this.setEnvironment(line, request.name, request.value);
      case 'shell': {
        const { stdout, stderr, timedOut } = await runScript(session.host, request.script, [], { maxBytes: 2 ** 20 });
        return transcript.addLine(`${stdout}${stderr}${timedOut ? 'Ended after 30 seconds.' : ''}`);
      }
      case 'other':
        return control.runTyped(line);
    }
  }

  /** As Run to Cursor, but no further than the end of the selected frame. */
  private async advance(typed: string, inThisFrame: boolean): Promise<void> {
    const { control, stop, state } = this.session;
    const { thread, frame } = state.selection ?? {};
    const callers = stop && thread && frame ? await listFrames(stop, thread, frame.level + 1, 1) : [];
    const place = parsePlace(/^\d+$/.test(typed) && frame?.file ? `${frame.file}:${typed}` : typed);
    const before = () => this.table.setDestination(place, { inThisFrame, mustBeLoaded: true });
    await control.resume(callers.length > 0 ? 'out' : 'continue', { before });
  }

  private async setEnvironment(line: string, name: string, value: string | null): Promise<void> {
    const { session } = this;
    if (session.target.kind !== 'launch')
      throw new WarplensError('unsupported', 'Only a program that Warplens launches can be given an environment.');
    session.typedEnv[name] = value;
    // So that `show environment` agrees.
    await session.gdb.runTyped(line);
    if (Object.hasOwn(session.programEnv, name))
      session.transcript.addLine(`The tracer adds to ${name}, so use Restart.`);
  }
}
