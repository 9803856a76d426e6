import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { gunzipSync, gzipSync } from 'node:zlib';
import { buildCase, programPath, stageCase, stagedPath } from './cases';
import { warplens } from './cli';
import { TestEngine } from './engine';
import { isAlive, root, temporaryFolder } from './files';
import { DECK_VARIABLE, loadDeck } from './replay/deck';
import { Window } from './window';

const FORMAT_VERSION = 1;

export function readRecording(path) {
  const recording = JSON.parse(gunzipSync(readFileSync(path)).toString());
  if (recording.version !== FORMAT_VERSION)
    throw new Error(`${path} has format ${recording.version}, not ${FORMAT_VERSION}. Record it again.`);
  return recording;
}

class ScenarioEngine extends TestEngine {
  /** A recording names its own debugger, and a live run finds it on PATH. */
  open(target) {
    return super.open({ debugger: undefined, ...target });
  }
}

/**
 * What a test may do with a GPU. With a `recording` it is all replayed; else it is live, and recorded if `records`.
 * A recording is `{version, notes, tapes}`, with one tape for each engine, window and command, in their order.
 */
export class Scenario {
  readonly live;
  private readonly recording;
  private readonly records;
  private readonly folder = temporaryFolder();
  private readonly unknownPath = join(this.folder, 'unknown');
  private readonly tapePaths = [];
  private readonly notes = [];
  private readonly windows = [];
  private readonly closers = [];

  constructor({ recording = undefined, records = false }) {
    this.live = !recording;
    this.recording = recording;
    this.records = records;
  }

  /** A `TestEngine`. `env` adds to the environment. */
  engine({ env = {}, ...options } = {}) {
    const settings = this.deckSettings({ env, cwd: options.cwd });
    const deck = settings && loadDeck(settings);
    const engine = new ScenarioEngine({ ...options, env: { ...process.env, ...env }, wrapHost: deck?.wrapHost });
    this.closers.push(() => engine.close().then(deck?.save));
    return engine;
  }

  /** The real window, as `Window.open` gives it. */
  async window(args = [], options = {}) {
    const window = await Window.open(args, this.childOptions(options, 'dist/tests/app.cjs'));
    this.windows.push(window);
    this.closers.push(() => window.close());
    return window;
  }

  /** The `warplens` command. Gives `{code, stdout, stderr, json}`. */
  warplens(args, options = {}) {
    const { env, ...rest } = this.childOptions(options, 'dist/tests/warplens.cjs');
    return warplens(args, { cwd: root, ...rest, env: { ...process.env, ...env } });
  }

  /** The path of a case of test/fixtures/cases, built with `flags` in place of `-g -G -arch=native`. */
  async build(name, flags = undefined) {
    if (this.live) await buildCase(name, flags);
    return programPath(name, flags);
  }

  /** The path under which the debugger knows a case's source, or a script to run. */
  source(name) {
    if (this.live) stageCase(name);
    return stagedPath(name);
  }

  /** Starts a program to attach to, and gives it `readyMs` to get going. It is killed when the test ends. */
  async start(program, args = [], { readyMs = 2000, env = {} } = {}) {
    const pid = await this.note(async () => {
      const child = spawn(program, args, { stdio: 'ignore', env: { ...process.env, ...env } });
      await once(child, 'spawn');
      const exited = once(child, 'exit');
      this.closers.push(() => child.kill('SIGKILL') && exited);
      await delay(readyMs);
      return child.pid;
    });
    return { pid, isAlive: () => this.note(() => isAlive(pid)) };
  }

  /** Runs `find` live, and gives its JSON result again in a replay. For what a test learns outside the engine. */
  async note(find) {
    const at = this.notes.push({}) - 1;
    this.notes[at] = this.live ? { value: await find() } : this.recording.notes[at];
    if (!this.notes[at]) throw new Error('The recording has fewer notes than the scenario takes. Record it again.');
    return this.notes[at].value;
  }

  /** Ends all that was started. Gives the window's errors, and the requests that the recording could not answer. */
  async close() {
    for (const close of this.closers.splice(0).reverse()) await close();
    const unknown = existsSync(this.unknownPath) ? readFileSync(this.unknownPath, 'utf8').trimEnd().split('\n') : [];
    return { errors: this.windows.flatMap((window) => window.errors), unknown: [...new Set(unknown)] };
  }

  save(path) {
    const tapes = this.tapePaths.map((tape) => JSON.parse(readFileSync(tape, 'utf8')));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, gzipSync(JSON.stringify({ version: FORMAT_VERSION, notes: this.notes, tapes }), { level: 9 }));
  }

  private deckSettings({ env, cwd }) {
    if (this.live && !this.records) return undefined;
    const tape = this.recording?.tapes[this.tapePaths.length];
    if (!this.live && !tape) throw new Error('The recording has fewer tapes than the scenario plays. Record it again.');
    const tapePath = join(this.folder, `tape-${this.tapePaths.length}`);
    this.tapePaths.push(tapePath);
    return { root, env, cwd, tape, tapePath, unknownPath: this.unknownPath };
  }

  private childOptions(options, entry) {
    const settings = this.deckSettings(options);
    if (!settings) return options;
    const path = `${settings.tapePath}.deck`;
    writeFileSync(path, JSON.stringify(settings));
    return { ...options, entry, env: { ...options.env, [DECK_VARIABLE]: path } };
  }
}
