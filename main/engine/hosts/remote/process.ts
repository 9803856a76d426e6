import { constants } from 'node:os';
import { PassThrough } from 'node:stream';
import { isatty } from 'node:tty';
import { shellWord } from '../../../../common/shell-words';
import { packCommand } from '../environment';
import type { Command, HostProcess, ProcessExit } from '../host';
import type { Link } from './link';

/** Input waits in a pipe of 16 pages, each perhaps half full. The far side would stand still if that filled. */
const INPUT_WINDOW = 24 * 1024;
/** Escaping makes a byte at most five, so a line is well within the window. */
const LINE_BYTES = 512;
const RECEIPT_EVERY = 6 * 1024;
const ASK_RECEIPT = '\\';
const END_OF_INPUT = '';
/** A grandchild can hold the pipes open for ever; wait this long for more output after the exit. */
const DRAIN_MS = 1000;

export function spawnRemote(link: Link, command: Command, inherited: Record<string, string>): HostProcess {
  const id = link.newChannel();
  const stdout = new PassThrough();
  const stderr = new PassThrough();
  const input = new Input((line) => link.send('wl_input', id, line));
  let started = false;
  let killed = false;
  let pid: number | undefined;
  const kill = () => {
    killed = true;
    if (started) link.send('wl_kill', id);
  };
  const exited = new Promise<ProcessExit>((resolve) => {
    let exit: ProcessExit | undefined;
    let drain: NodeJS.Timeout | undefined;
    const finish = (outcome: ProcessExit) => {
      clearTimeout(drain);
      stopListening();
      stdout.end();
      stderr.end();
      setImmediate(resolve, outcome);
    };
    const stopListening = link.listen(
      id,
      ({ channel, status, payload }) => {
        const [, kind, end] = channel.split('.');
        const stream = kind === 'out' ? stdout : kind === 'err' ? stderr : undefined;
        if (end) stream?.end();
        else stream?.write(payload);
        if (kind === 'fed') input.received();
        if (kind === 'started') started = true;
        if (kind === 'started' && killed) kill();
        if (kind === 'exit') [exit, pid] = [decodeStatus(status), Number(payload.toString()) || undefined];
        if (!exit) return;
        clearTimeout(drain);
        if (stdout.writableEnded && stderr.writableEnded) finish(exit);
        else drain = setTimeout(finish, DRAIN_MS, exit);
      },
      (error) => finish(exit ?? { error }),
    );
  });
  if (command.endsWithInput) link.send('wl_spare', id, command.lastInput ? `${command.lastInput}\\n\n` : '');
  link.send('wl_start', id, startScript(command, inherited));
  if (command.ownInput === 0) {
    // A terminal is left alone: reading it would stop Warplens in the background.
    if (isatty(0)) input.stream.end();
    else process.stdin.on('error', () => input.stream.end()).pipe(input.stream);
    void exited.then(() => isatty(0) || process.stdin.destroy());
  }
  if (command.ownOutput) {
    stdout.pipe(process.stdout.once('error', () => link.send('wl_close', `${id}.out`)));
    stderr.pipe(process.stderr.once('error', () => link.send('wl_close', `${id}.err`)));
  }
  return {
    stdout,
    stderr,
    stdin: input.stream,
    exited,
    kill,
    get pid() {
      return pid;
    },
  };
}

/** The far side knows only the id of `timeout`, so the command notes its own. */
const NOTE_PID = 'echo $$ >"$1"; shift';

/** `timeout 0` sets no limit. It gives the command a process group, and the signals that `&` took from it. */
function startScript({ program, args = [], cwd, env = {} }: Command, inherited: Record<string, string>): string {
  const { carriers, script: exec, words } = packCommand(inherited, env, program, args);
  const script = [
    ...(cwd ? [`cd -- ${shellWord(cwd)} || exit 127`] : []),
    ...Object.entries(carriers).map(([name, value]) => `export ${name}=${shellWord(value)}`),
    `exec "$wl_timeout" 0 /bin/sh -c ${shellWord(`${NOTE_PID}\n${exec}`)} sh "$wl_base.own" ${words.map(shellWord).join(' ')}`,
  ].join('\n');
  return script.includes('\0') ? 'echo "An argument holds a NUL character." >&2; exit 127' : script;
}

/** A shell reports death by signal N as 128 + N. */
function decodeStatus(status: number): ProcessExit {
  const signal = Object.entries(constants.signals).find(([, number]) => number === status - 128)?.[0];
  return signal ? { signal } : { code: status };
}

/** Sends a process's input as lines for `printf %b`, no faster than the process takes it. */
class Input {
  readonly stream = new PassThrough();
  /** How much each receipt that we wait for stands for. */
  private readonly receipts: number[] = [];
  private sinceReceipt = 0;
  private inFlight = 0;

  constructor(private readonly send: (line: string) => void) {
    // `readable` comes once for all the writes of one turn, so pipelined commands travel together.
    this.stream.on('readable', () => this.flush()).on('end', () => send(END_OF_INPUT));
  }

  received(): void {
    this.inFlight -= this.receipts.shift() ?? 0;
    this.flush();
  }

  private flush(): void {
    while (this.inFlight < INPUT_WINDOW) {
      const bytes: Buffer | null = this.stream.read(LINE_BYTES) ?? this.stream.read();
      if (!bytes) return;
      const line = bytes
        .toString('latin1')
        .replace(/[^ -[\]-~]/g, (char) => `\\0${char.charCodeAt(0).toString(8).padStart(3, '0')}`);
      this.send(line);
      this.inFlight += line.length + 1;
      this.sinceReceipt += line.length + 1;
      if (this.sinceReceipt < RECEIPT_EVERY) continue;
      this.send(ASK_RECEIPT);
      this.receipts.push(this.sinceReceipt);
      this.sinceReceipt = 0;
    }
  }
}
