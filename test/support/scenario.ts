import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { buildCase, programPath, stageCase, stagedPath } from './cases';
import { warplens } from './cli';
import { TestEngine } from './engine';
import { isAlive, root, temporaryFolder } from './files';
import { REPLAY_VARIABLE, recordOrReplay } from './replay/setup';
import { Window } from './window';

const FORMAT_VERSION = 2;
/** The best quality saves another tenth, and takes thirty times as long. */
const COMPRESSION = { params: { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 } };

export function readRecording(path) {
  const recording = JSON.parse(brotliDecompressSync(readFileSync(path)).toString());
  if (recording.version !== FORMAT_VERSION)
    throw new Error(`${path} has format ${recording.version}, not ${FORMAT_VERSION}. Record it again.`);
  return recording;
}

const linesOf = (path) => (existsSync(path) ? [...new Set(readFileSync(path, 'utf8').trimEnd().split('\n'))] : []);

class ScenarioEngine extends TestEngine {
  /** A recording names its own debugger, and a live run finds it on PATH. */
  open(target) {
    return super.open({ debugger: undefined, ...target });
  }
}

/**
 * What a test may do with a GPU. With a `recording` it is all replayed; else it is live, and recorded if `records`.
 * A recording is `{version, notes, transcripts}`, with one transcript for each engine, window and command, in their order.
 */
export class Scenario {
  readonly live;
  private readonly recording;
  private readonly records;
  private readonly settleLimitMs;
  private readonly folder = temporaryFolder();
  private readonly unknownPath = join(this.folder, 'unknown');
  private readonly unaskedPath = join(this.folder, 'unasked');
  private readonly transcriptPaths = [];
  private readonly notes = [];
  private readonly windows = [];
  private readonly closers = [];

  constructor({ recording = undefined, records = false, settleLimitMs = undefined }) {
    this.live = !recording;
    this.recording = recording;
    this.records = records;
    this.settleLimitMs = settleLimitMs;
  }

  /** A `TestEngine`. `env` adds to the environment. */
  engine({ env = {}, ...options } = {}) {
    const settings = this.replaySettings({ env, cwd: options.cwd });
    const replay = settings && recordOrReplay(settings);
    const engine = new ScenarioEngine({ ...options, env: { ...process.env, ...env }, wrapHost: replay?.wrapHost });
    this.closers.push(() => engine.close().then(replay?.finish));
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

  /**
   * Ends all that was started. Gives the window's `errors`, the requests that are `unknown` to the recording, and what
   * it holds that went `unasked`.
   */
  async close() {
    for (const close of this.closers.splice(0).reverse()) await close();
    const unasked = linesOf(this.unaskedPath);
    if (this.recording?.transcripts.length > this.transcriptPaths.length) unasked.push('an engine, window or command');
    if (this.recording?.notes.length > this.notes.length) unasked.push('a note');
    return { errors: this.windows.flatMap((window) => window.errors), unknown: linesOf(this.unknownPath), unasked };
  }

  save(path) {
    const transcripts = this.transcriptPaths.map((transcript) => JSON.parse(readFileSync(transcript, 'utf8')));
    mkdirSync(dirname(path), { recursive: true });
    const recording = { version: FORMAT_VERSION, notes: this.notes, transcripts };
    writeFileSync(path, brotliCompressSync(JSON.stringify(recording), COMPRESSION));
  }

  private replaySettings({ env, cwd }) {
    if (this.live && !this.records) return undefined;
    const transcript = this.recording?.transcripts[this.transcriptPaths.length];
    if (!this.live && !transcript)
      throw new Error('The recording has fewer transcripts than the scenario plays. Record it again.');
    const transcriptPath = join(this.folder, `transcript-${this.transcriptPaths.length}`);
    this.transcriptPaths.push(transcriptPath);
    const { unknownPath, unaskedPath, settleLimitMs } = this;
    return { root, env, cwd, transcript, transcriptPath, unknownPath, unaskedPath, settleLimitMs };
  }

  private childOptions(options, entry) {
    const settings = this.replaySettings(options);
    if (!settings) return options;
    const path = `${settings.transcriptPath}.settings`;
    writeFileSync(path, JSON.stringify(settings));
    return { ...options, entry, env: { ...options.env, [REPLAY_VARIABLE]: path } };
  }
}
