import { PassThrough } from 'node:stream';
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import { WarplensError } from '../../../protocol/errors';
import { Answers, InOrder } from './answers';
import { describeRequest, expectedOf } from './expected';
import { FileHistory } from './file-history';
import { beginsStop, dumpedFile, Position, renameVariable, VARIABLE_MARK } from './position';
import { isDebugger, isScratch, Scrubber, scratchMark, TERMINAL_PATH } from './scrub';

/** Only a replay that is about to fail waits this long. */
const SETTLE_LIMIT_MS = 10_000;

/** A process that says what it is told to, one event for each turn of the event loop, as a pipe would. */
class ReplayedProcess {
  readonly stdin = new PassThrough();
  readonly stdout = new PassThrough();
  readonly stderr = new PassThrough();
  readonly exited = new Promise((resolve) => {
    this.onExit = resolve;
  });
  private queue = Promise.resolve();
  private ended = false;

  later(action) {
    this.queue = this.queue.then(nextTurn).then(() => this.ended || action());
  }

  exit(exit) {
    if (this.ended) return;
    this.ended = true;
    this.stdout.end();
    this.stderr.end();
    setImmediate(this.onExit, exit);
  }

  kill() {
    this.exit({ signal: 'SIGKILL' });
  }
}

/** Stands in for the machine that a `Recorder` watched. It starts no process and touches no file. */
export class Player {
  private clock = 0;
  private debuggersStarted = 0;
  private readonly scrubber;
  private readonly inOrder = new InOrder();
  private readonly dumped = new Map();
  private readonly written = new Set();
  private readonly onClock = new Set();
  private readonly expected;
  private phase = 0;
  private gaveUp = false;
  private latestDebugger;

  /** `env` is what the test itself set. `onUnknown` hears of each request that the transcript cannot answer. */
  constructor(
    private readonly transcript,
    private readonly options,
  ) {
    this.scrubber = new Scrubber(options.root);
    const exchanges = transcript.debuggers.flatMap((run) => run.exchanges);
    this.expected = new Set(expectedOf(exchanges, Boolean(process.versions.electron)));
  }

  /** The recorded requests that should have come by the end, and have not. */
  unasked() {
    return [...this.expected].map((exchange) => describeRequest(exchange.command, exchange));
  }

  /** Waits for all that the engine had asked, live, when it came this far. Undefined if there is nothing to wait for. */
  settle() {
    const { settleLimitMs = SETTLE_LIMIT_MS } = this.options;
    const reached = this.phase++;
    const isBehind = () => !this.gaveUp && [...this.expected].some(({ phase }) => phase <= reached);
    const catchUp = async () => {
      for (const limit = Date.now() + settleLimitMs; isBehind(); await delay(5)) this.gaveUp = Date.now() > limit;
      // The last answer has to arrive too.
      await this.latestDebugger?.queue;
      await nextTurn();
    };
    return isBehind() ? catchUp() : undefined;
  }

  async wrap() {
    const { scrubber } = this;
    const { root, cwd = root, env } = this.options;
    const children = [];
    const output = new PassThrough();
    let scratch;
    let type = () => {};
    return {
      label: 'this machine',
      local: true,
      context: async () => ({ env: { ...env, PATH: scrubber.restore(this.transcript.programFolders.join(':')) }, cwd }),
      spawn: (command) => {
        const child = new ReplayedProcess();
        children.push(child);
        if (isDebugger(command)) type = this.playDebugger(command, child, output);
        else this.playCommand(command, child);
        return child;
      },
      signal: async () => {},
      openTerminal: async () => ({ path: TERMINAL_PATH, output, write: (text) => type(text), resize() {}, close() {} }),
      stat: async (path) => this.file(path).info,
      realPath: async (path) => {
        const real = this.file(path).latest('real');
        return real && scrubber.restore(real);
      },
      list: async (folder) => this.file(folder).latest('names') ?? [],
      read: async (path, offset, length) => this.read(path, offset, length),
      write: async (path) => void this.written.add(path),
      rename: async (_from, to) => void this.written.add(to),
      remove: async (path) => void this.written.delete(path),
      scratch: async () => {
        scratch ??= scratchMark(this.debuggersStarted);
        return scratch;
      },
      async close() {
        for (const child of children) child.kill();
        output.end();
      },
    };
  }

  private file(path) {
    if (this.dumped.has(path)) return new FileHistory(this.dumped.get(path), Infinity, false);
    return new FileHistory(this.transcript.files[this.scrubber.hide(path)] ?? [], this.clock, !isScratch(path));
  }

  private read(path, offset, length) {
    const file = this.file(path);
    if (!file.exists && this.written.has(path)) return Buffer.alloc(0);
    const bytes = file.exists ? file.read(offset, length) : undefined;
    if (bytes) return bytes;
    if (file.exists) this.options.onUnknown(`read ${length} bytes at ${offset} of ${path}`);
    throw new WarplensError('not-found', `${path} cannot be read: no such file or directory.`);
  }

  private tick() {
    this.clock++;
    for (const listener of this.onClock) listener();
  }

  private bytes(text) {
    return Buffer.from(this.scrubber.restore(text), 'latin1');
  }

  /** The nearest recorded run of the command. Without one, the process fails. */
  private runOf(runs, command, child) {
    const key = this.scrubber.commandKey(command);
    const run = this.inOrder.next(
      runs.filter((candidate) => candidate.command === key),
      ({ clock = this.clock }) => [Math.abs(clock - this.clock)],
    );
    if (run) return run;
    this.options.onUnknown(`run ${key}`);
    child.stderr.write('This command is not in the recording.\n');
    child.later(() => child.exit({ code: 127 }));
  }

  private playCommand(command, child) {
    child.stdin.resume();
    const run = this.runOf(this.transcript.commands, command, child);
    const events = [...(run?.events ?? [])];
    // One that follows a log says each thing at the stop where it did so live.
    const release = () => {
      while (events.length > 0 && events[0].clock <= Math.max(this.clock, run.clock)) {
        const { stdout, stderr, exit } = events.shift();
        child.later(() =>
          exit ? child.exit(exit) : child[stdout ? 'stdout' : 'stderr'].write(this.bytes(stdout ?? stderr)),
        );
      }
    };
    this.onClock.add(release);
    release();
  }

  /** Returns how to type into the program's terminal. */
  private playDebugger(command, child, terminal) {
    const run = this.runOf(this.transcript.debuggers, command, child);
    this.debuggersStarted++;
    this.latestDebugger = child;
    // A real child keeps Node.js running while a command waits out its --timeout.
    const alive = setInterval(() => {}, 60_000);
    child.exited.then(() => clearInterval(alive));
    this.tick();
    const answers = new Answers(run?.exchanges ?? [], this.expected);
    const position = new Position();
    const print = (line) => child.later(() => child.stdout.write(`${this.scrubber.restore(line)}\n`));
    const unknown = (key) => {
      this.options.onUnknown(describeRequest(key, position));
      return { events: [{ reply: '^error,msg="This command is not in the recording."' }] };
    };
    const play = (asked, token = '') => {
      const { key, variable = `var${token}` } = position.describe(asked);
      const exchange = answers.find(key, position.place) || unknown(key);
      if (exchange.file) this.dumped.set(dumpedFile(asked), exchange.file);
      for (const event of exchange.events) {
        if (event.reply && token) {
          const reply = renameVariable(event.reply, VARIABLE_MARK, variable);
          position.answered(asked, reply);
          print(token + reply);
        } else if (event.line !== undefined) {
          position.heard(event.line);
          print(event.line);
        } else if (event.terminal) child.later(() => terminal.write(this.bytes(event.terminal)));
        else if (event.stderr) child.later(() => child.stderr.write(this.bytes(event.stderr)));
        else if (event.exit) child.later(() => child.exit(event.exit));
      }
    };
    if (run) play('start');
    child.stdin.setEncoding('utf8').on('data', (text) => {
      for (const [, token, asked] of this.scrubber.hide(text).matchAll(/^(\d+)(.*)\n/gm)) {
        if (beginsStop(asked)) this.tick();
        play(asked, token);
      }
    });
    return (text) => {
      for (const key of text) play(`input ${key}`);
    };
  }
}
