import { posix } from 'node:path';
import { Writable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { XID_LIBRARY } from '../../../main/engine/diagnose/evidence/xid';
import { DebuggerRecorder } from './record-debugger';
import { isDebugger, Scrubber, scratchMark } from './scrub';

/** Longer than any delay before idle work, which a window has more of than an engine. */
const QUIET_MS = process.versions.electron ? 700 : 300;
const SETTLE_LIMIT_MS = 5000;

const asText = (bytes) => Buffer.from(bytes).toString('latin1');

/** A process's environment keeps only its names, and its mappings only those that are reserved. */
function withoutPrivateParts(path, content) {
  if (path.endsWith('/environ')) return content.replace(/=[^\0]*/g, '=');
  return /^\/proc\/\d+\/maps$/.test(path) ? content.replace(/^(?!\S+ ---p \S+ \S+ 0 *$).*\n/gm, '') : content;
}

/** Sees a stream's chunks without setting it flowing before its real reader is there. */
function tap(stream, listener) {
  const emit = stream.emit.bind(stream);
  stream.emit = (name, ...args) => {
    if (name === 'data') listener(args[0]);
    return emit(name, ...args);
  };
}

const overlay = (object, changes) =>
  new Proxy(object, {
    get: (_, name) => changes[name] ?? (typeof object[name] === 'function' ? object[name].bind(object) : object[name]),
  });

/** Writes down all that one engine asks of its hosts. */
export class Recorder {
  /** Counts debuggers and stops. Files and other commands are filed under it. */
  clock = 0;
  /** Counts the times that the engine has settled. */
  phase = 0;
  lastActive = 0;
  readonly scrubber;
  /** What is read of a file that cuda-gdb wrote is kept with the command that wrote it. */
  readonly dumped = new Map();
  private readonly debuggers = [];
  private readonly commands = [];
  private readonly files = new Map();
  private readonly busy = new Set();
  private searchPath = [];

  constructor(root) {
    this.scrubber = new Scrubber(root);
  }

  /** Waits until the engine has nothing more to ask, so that no replay, however slow, can ask more. */
  async settle() {
    const limit = Date.now() + SETTLE_LIMIT_MS;
    const working = () => [...this.busy].some((test) => test()) || Date.now() - this.lastActive < QUIET_MS;
    while (working() && Date.now() < limit) await delay(20);
    this.phase++;
  }

  get transcript() {
    const files = [...this.files].filter(([, observations]) =>
      observations.some((observation) => !observation.missing),
    );
    const folders = new Set(files.map(([path]) => posix.dirname(path)));
    return {
      // Not the value of PATH: only the folders in which a program was found.
      programFolders: [...new Set(this.searchPath)].filter((folder) => folders.has(folder)),
      debuggers: this.debuggers,
      commands: this.commands,
      files: Object.fromEntries(files),
    };
  }

  async wrap(connect) {
    const host = await connect();
    const { scrubber } = this;
    this.searchPath.push(...scrubber.hide((await host.context()).env.PATH ?? '').split(':'));
    let conversation;
    let scratch;
    const watch = (method, describe) => async (path) => {
      const result = await host[method](path);
      this.saw(path, result === undefined ? { missing: true } : describe(result));
      return result;
    };
    return overlay(host, {
      stat: watch('stat', (info) => ({ info })),
      realPath: watch('realPath', (real) => ({ real: scrubber.hide(real) })),
      list: watch('list', (names) => (names.length > 0 ? { names } : { missing: true })),
      read: async (path, offset, length) => {
        const read = await host.read(path, offset, length).catch((error) => {
          this.saw(path, { missing: true });
          throw error;
        });
        const bytes = withoutPrivateParts(path, asText(read));
        this.saw(path, { offset, bytes, last: read.length < length });
        return read;
      },
      scratch: async () => {
        const mark = scratchMark(this.debuggers.length);
        const folder = await host.scratch();
        if (!scratch) scrubber.addScratch(folder, mark);
        scratch = folder;
        return folder;
      },
      spawn: (command) => {
        if (!isDebugger(command)) return this.recordCommand(command, host.spawn(command));
        conversation = new DebuggerRecorder(this);
        return this.recordDebugger(command, host.spawn(command), conversation);
      },
      openTerminal: async () => {
        const terminal = await host.openTerminal();
        tap(terminal.output, (chunk) => conversation?.fromProgram({ terminal: scrubber.hide(asText(chunk)) }));
        return overlay(terminal, {
          write(text) {
            for (const key of text) conversation?.begin(`input ${key}`);
            terminal.write(text);
          },
        });
      },
    });
  }

  private saw(actualPath, what) {
    const path = this.scrubber.hide(actualPath);
    if (!this.dumped.has(path) && !this.files.has(path)) this.files.set(path, []);
    const observations = this.dumped.get(path) ?? this.files.get(path);
    const observation = { clock: this.clock, ...what };
    if (JSON.stringify(observations.at(-1)) !== JSON.stringify(observation)) observations.push(observation);
  }

  private recordDebugger(command, child, conversation) {
    this.clock++;
    this.searchPath.push(posix.dirname(this.scrubber.hide(command.program)));
    this.debuggers.push({ command: this.scrubber.commandKey(command), exchanges: conversation.exchanges });
    tap(child.stdout, conversation.received);
    tap(child.stderr, (chunk) => conversation.fromDebugger({ stderr: this.scrubber.hide(asText(chunk)) }));
    const stdin = new Writable({
      write(chunk, _encoding, done) {
        conversation.sent(chunk);
        child.stdin.write(chunk);
        done();
      },
    });
    const kill = this.watchExit(
      child,
      () => conversation.pending.size > 0,
      (exit) => conversation.fromDebugger({ exit }),
    );
    return overlay(child, { stdin, kill });
  }

  private recordCommand(command, child) {
    const events = [];
    const add = (event) => events.push({ clock: this.clock, ...event });
    this.commands.push({ command: this.scrubber.commandKey(command), clock: this.clock, events });
    for (const name of ['stdout', 'stderr'])
      tap(child[name], (chunk) => add({ [name]: this.scrubber.hide(asText(chunk)) }));
    const started = Date.now();
    const lastsTheRun = command.args?.some((arg) => arg.includes(XID_LIBRARY));
    const kill = this.watchExit(
      child,
      () => !lastsTheRun && Date.now() - started < SETTLE_LIMIT_MS,
      (exit) => add({ exit }),
    );
    return overlay(child, { kill });
  }

  /** Reports an exit that the engine did not cause. Returns the process's `kill`. */
  private watchExit(child, isBusy, onExit) {
    let killed = false;
    this.busy.add(isBusy);
    void child.exited.then((exit) => {
      this.busy.delete(isBusy);
      if (!killed || exit.signal === undefined) onExit(exit);
    });
    return () => {
      killed = true;
      child.kill();
    };
  }
}
