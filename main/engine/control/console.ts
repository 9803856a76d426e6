import { consoleCommand } from '../../../gdbmi/commands';
import { quote } from '../../../gdbmi/quote';
import { text, texts } from '../../../gdbmi/records';
import {
  type ConsoleLine,
  completeConsoleCommand,
  consoleRevision,
  readConsole,
  runConsoleCommand,
} from '../../../protocol/console';
import { toProblem, WarplensError } from '../../../protocol/errors';
import { attached } from '../attached';
import type { Send } from '../backends/cuda-gdb/connection';
import type { Feature } from '../engine';
import { runScript } from '../hosts/run';
import { throttled } from '../throttle';
import type { Session } from './session';

const MAX_LINES = 5000;
const MAX_LINE_CHARS = 10_000;
const PUBLISH_MS = 50;

/** Run in the background, so that cuda-gdb still hears Pause. */
const RESUMES =
  /^(r|run|start|starti|c|cont|continue|n|next|s|step|ni|nexti|si|stepi|u|until|advance|fin|finish|jump|signal)(\s|$)/;

/** Each would read from, or write into, the channel that Warplens talks to cuda-gdb over. */
const REFUSED: [RegExp, string][] = [
  [
    /^(def(i|in|ine)?\s|doc\w*\s|comm\w*|if\b|while\b|actions|(py\w*|gu\w*|compi\w*( code)?|expression)$|pi$|python-i)/,
    'It reads further lines. Put it in a file and run "source FILE".',
  ],
  [/^(tui|layout|focus|edit|make|pipe|explore|new-ui|interpreter-exec)\b|^[|+<>-]/, 'It needs a terminal of its own.'],
  [/^(at|att|atta|attac|attach|tar\w*|core(-file)?)\s/, 'Use the File menu: each target gets a cuda-gdb of its own.'],
  [/^set (mi-async|non-stop|confirm|pagination|height|logging redirect)\b/, 'Warplens depends on this setting.'],
];

class Transcript {
  lines: ConsoleLine[] = [];
  private open = false;

  constructor(private readonly changed: () => void) {}

  append(kind: ConsoleLine['kind'], chunk: string): void {
    const pieces = chunk.split('\n');
    pieces.slice(-MAX_LINES).forEach((piece, at, all) => {
      const last = this.lines.at(-1);
      if (at === 0 && this.open && last?.kind === kind) last.text = (last.text + piece).slice(0, MAX_LINE_CHARS);
      else if (piece !== '' || at < all.length - 1) this.lines.push({ kind, text: piece.slice(0, MAX_LINE_CHARS) });
    });
    this.open = !chunk.endsWith('\n');
    if (this.lines.length > 2 * MAX_LINES) this.lines = this.lines.slice(-MAX_LINES);
    this.changed();
  }
}

const transcriptOf = attached(
  (session: Session) =>
    new Transcript(throttled(PUBLISH_MS, () => session.publish(consoleRevision, session.latest(consoleRevision) + 1))),
);

/** Adds a line to the Console panel. */
export function appendToConsole(session: Session, line: string, kind: ConsoleLine['kind'] = 'output'): void {
  transcriptOf(session).append(kind, line.endsWith('\n') ? line : `${line}\n`);
}

export const consoleFeature: Feature = (engine) => {
  engine.onSession((session) => {
    const transcript = transcriptOf(session);
    session.gdb.on('text', ({ stream, text, forUser }) => {
      if (forUser) transcript.append(stream === 'console' ? 'output' : 'log', text);
    });
    const backInControl = () => {
      session.gdb.runsInForeground = false;
    };
    session.on('stopped', backInControl).on('exited', backInControl);
  });

  engine.handle(readConsole, ({ count }, { session }) => transcriptOf(session).lines.slice(-count));

  engine.handle(runConsoleCommand, async ({ line }, { session }) => {
    appendToConsole(session, line, 'input');
    try {
      await execute(session, line.trim());
    } catch (error) {
      const { message, remedy } = toProblem(error);
      // cuda-gdb has usually said the same on its log stream.
      const { lines } = transcriptOf(session);
      if (lines.at(-1)?.text === message) lines.pop();
      appendToConsole(session, [message, remedy].filter(Boolean).join(' '), 'error');
    }
  });

  engine.handle(completeConsoleCommand, async ({ line }, { session, signal }) => {
    const { selection } = session.state;
    const ask = ({ send }: { send: Send }) => send(`-complete ${quote(line)}`);
    const { fields } = await (session.stop && selection
      ? session.stop.read({ thread: selection.thread, frame: selection.frame.level }, ask, { signal })
      : ask({ send: (command) => session.send(command) }));
    return { common: text(fields, 'completion'), matches: texts(fields, 'matches') };
  });
};

async function execute(session: Session, line: string): Promise<void> {
  const why = line.includes('\n') ? 'Give one line at a time.' : REFUSED.find(([pattern]) => pattern.test(line))?.[1];
  if (why) throw new WarplensError('unsupported', 'This command cannot run here.', why);
  if (!session.alive) throw new WarplensError('wrong-state', 'cuda-gdb is not running.', 'Press F5 to start again.');
  if (/^(q|quit|exit)$/.test(line)) return session.end();
  const script = /^(?:!|she(?:ll?)?(?:\s|$))(.*)/.exec(line)?.[1];
  if (script !== undefined) {
    const { stdout, stderr, timedOut } = await runScript(session.host, script, [], { maxBytes: 2 ** 20 });
    return appendToConsole(session, `${stdout}${stderr}${timedOut ? 'Ended after 30 seconds.' : ''}`);
  }
  const background = RESUMES.test(line) && session.state.abilities.live;
  const command = consoleCommand(background && !line.endsWith('&') ? `${line} &` : line);
  const asked = session.gdb.typed;
  const run = async ({ send }: { send: Send }) => {
    asked.add(command);
    const wasRunning = session.state.status === 'running';
    // Any other command may hide a `continue`, as a script or an alias can.
    if (!wasRunning) session.gdb.runsInForeground = !background;
    try {
      await send(command);
    } finally {
      asked.delete(command);
      if (session.state.status !== 'running') session.gdb.runsInForeground = false;
    }
  };
  await (session.stop ? session.control.modify(run, { followFocus: true }) : run(session.gdb));
}
