import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { shellWord } from '../../../../common/shell-words';
import { WarplensError } from '../../../../protocol/errors';
import type { HostProcess } from '../host';
import { farSide } from './far-side';
import { type Frame, FrameReader } from './frames';

const PULSE_MS = 2000;
/** A network that drops packets closes nothing. This many pulses without a byte in return count as a lost connection. */
const MISSED_PULSES = 6;
const CLOSE_MS = 3000;
const LAST_WORDS_CHARS = 4000;

export interface Greeting {
  /** A private folder. It, and every folder named `ROOT.*`, is removed when the link ends. */
  root: string;
  cwd: string;
  env: Record<string, string>;
}

/** One connection to a shell on another machine, which carries any number of requests and processes at once. */
export class Link {
  /** Rejects with `connection-lost` if the transport ends first. */
  readonly greeting: Promise<Greeting>;
  /** Why nothing more can be sent. */
  error: WarplensError | undefined;
  private readonly listeners = new Map<string, { onFrame(frame: Frame): void; onEnd(error: WarplensError): void }>();
  private nextId = 1;
  private missed = 0;
  private lastWords = '';
  private pulse: NodeJS.Timeout | undefined;

  constructor(
    private readonly transport: HostProcess,
    private readonly label: string,
  ) {
    const mark = randomBytes(16).toString('hex');
    const reader = new FrameReader(mark);
    transport.stdout.on('data', (chunk: Buffer) => {
      this.missed = 0;
      for (const frame of reader.push(chunk)) this.listeners.get(frame.channel.replace(/\..*/, ''))?.onFrame(frame);
      if (reader.overflowed) transport.kill();
    });
    transport.stderr.setEncoding('utf8').on('data', (text: string) => this.remember(text));
    void transport.exited.then(() => {
      if (!this.pulse) this.remember(reader.rest);
      this.lose('was lost');
    });
    this.greeting = this.reply('hello').then(({ payload }) => {
      this.lastWords = '';
      this.pulse = setInterval(() => this.beat(), PULSE_MS).unref();
      return decodeGreeting(payload);
    });
    // Braces make the shell read all of it before it runs any.
    transport.stdin.write(`{ ${farSide(mark)} }\n`);
  }

  /** Runs one of the far side's functions, or any command, in its main shell. It must not block. */
  send(...words: (string | number)[]): void {
    if (!this.error) this.transport.stdin.write(`${words.map((word) => shellWord(String(word))).join(' ')}\n`);
  }

  /** Runs a function of the far side that takes a channel and answers with one frame. */
  request(name: 'wl_ask' | 'wl_read', ...args: (string | number)[]): Promise<Frame> {
    if (args.some((word) => String(word).includes('\0')))
      return Promise.reject(new WarplensError('bad-input', 'A path cannot hold a NUL character.'));
    const id = this.newChannel();
    const reply = this.reply(id);
    this.send('wl_job', name, id, ...args);
    return reply;
  }

  newChannel(): string {
    return String(this.nextId++);
  }

  /** Hears the frames of `id` and of `id.*`. Returns how to stop. */
  listen(id: string, onFrame: (frame: Frame) => void, onEnd: (error: WarplensError) => void): () => void {
    if (this.error) queueMicrotask(onEnd.bind(undefined, this.error));
    else this.listeners.set(id, { onFrame, onEnd });
    return () => this.listeners.delete(id);
  }

  /** Resolves once the far side has cleaned up. */
  async close(): Promise<void> {
    const connected = this.pulse !== undefined;
    this.end(new WarplensError('stale', 'The session has ended.'));
    this.transport.stdin.end();
    if (connected) await Promise.race([this.transport.exited, delay(CLOSE_MS, 0, { ref: false })]);
    this.transport.kill();
    await this.transport.exited;
  }

  private reply(id: string): Promise<Frame> {
    return new Promise((resolve, reject) => {
      const stop = this.listen(
        id,
        (frame) => {
          stop();
          resolve(frame);
        },
        reject,
      );
    });
  }

  private beat(): void {
    if (++this.missed <= MISSED_PULSES) {
      this.send('wl_pulse');
      return;
    }
    this.lose(`has been silent for ${(MISSED_PULSES * PULSE_MS) / 1000} seconds`);
    this.transport.kill();
  }

  private remember(text: string): void {
    this.lastWords = (this.lastWords + text).slice(-LAST_WORDS_CHARS);
  }

  private lose(how: string): void {
    const remedy = 'Reconnect to start again; breakpoints and watches are kept.';
    this.end(
      new WarplensError('connection-lost', `The connection to ${this.label} ${how}.`, remedy, this.lastWords.trim()),
    );
  }

  private end(error: WarplensError): void {
    if (this.error) return;
    this.error = error;
    clearInterval(this.pulse);
    for (const { onEnd } of this.listeners.values()) onEnd(error);
    this.listeners.clear();
  }
}

function decodeGreeting(payload: Buffer): Greeting {
  const [root = '', cwd = '/', ...variables] = payload.toString().split('\0');
  const pairs = variables.flatMap((variable) => {
    const equals = variable.indexOf('=');
    return equals > 0 ? [[variable.slice(0, equals), variable.slice(equals + 1)]] : [];
  });
  return { root, cwd, env: Object.fromEntries(pairs) };
}
