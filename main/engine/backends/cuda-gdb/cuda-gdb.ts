import { EventEmitter } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { consoleCommand } from '../../../../gdbmi/commands';
import { WarplensError } from '../../../../protocol/errors';
import type { Host } from '../../hosts/host';
import { type Connection, ignoreRefusal, type Send } from './connection';
import type { DebuggerProcess } from './debugger-process';
import { type DebuggerEvents, emitRecord, emitText } from './events';
import { type DebuggerRequest, type StartedDebugger, startDebugger } from './find-debugger';

const SETTINGS = [
  'print frame-arguments none',
  'print elements 200',
  'width 0',
  'height 0',
  'breakpoint pending on',
  'debuginfod enabled off',
  'host-charset UTF-8',
  'target-charset UTF-8',
];

/**
 * A session's cuda-gdb, which can be listened to before it is started. As a `Connection` it is for commands whose
 * answer does not depend on the focus and which do not move it. All others go through a `Stop`.
 */
export class CudaGdb extends EventEmitter<DebuggerEvents> implements Connection {
  version = '';
  /** Until there has been a process, every address is an offset into the program's file. */
  hasHadProcess = false;
  hasRunTyped = false;
  /** The commands whose output the user has asked for. */
  private readonly typed = new Set<string>();
  /** The latest of them, until cuda-gdb is known to read its input again. */
  private blocking: object | undefined;
  private process: DebuggerProcess | undefined;

  /** `whyOver` gives the error that takes the place of any other, once the session has been ended. */
  constructor(private readonly whyOver: () => Error | undefined) {
    super();
    this.setMaxListeners(0);
    this.on('processStarted', () => {
      this.hasHadProcess = true;
    }).on('exited', () => {
      this.blocking = undefined;
    });
  }

  get started(): boolean {
    return this.process !== undefined;
  }

  readonly send: Send = (command) => {
    if (!this.process) return Promise.reject(new WarplensError('wrong-state', 'cuda-gdb is not running.'));
    const { blocking } = this;
    return this.process
      .send(command)
      .catch((error) => {
        throw this.whyOver() ?? error;
      })
      .finally(() => this.unblock(blocking));
  };

  /** Whether a console command may be running the program, which blocks cuda-gdb's input. */
  get runsInForeground(): boolean {
    return this.blocking !== undefined;
  }

  /** Runs a line of the user's as it is. Its output comes as `text`. */
  async runTyped(line: string): Promise<'running' | 'detached' | undefined> {
    const command = consoleCommand(line);
    const turn = {};
    const reply = this.send(command);
    this.typed.add(command);
    this.blocking = turn;
    this.hasRunTyped = true;
    let runs = false;
    try {
      const { class: outcome, output } = await reply;
      runs = outcome === 'running';
      return runs ? 'running' : /^\[Inferior \d+ \(.*\) detached\]$/m.test(output) ? 'detached' : undefined;
    } finally {
      this.typed.delete(command);
      if (!runs) this.unblock(turn);
    }
  }

  private unblock(turn: object | undefined): void {
    if (this.blocking === turn) this.blocking = undefined;
  }

  /** `gone` resolves with the error that every command gets from then on. */
  async start(
    host: Host,
    request: DebuggerRequest,
  ): Promise<Omit<StartedDebugger, 'process'> & { gone: Promise<WarplensError> }> {
    const { process, ...started } = await startDebugger(host, request, {
      onRecord: (record, during) =>
        'text' in record
          ? emitText(this, record, during === undefined || during.startsWith('-exec-') || this.typed.has(during))
          : emitRecord(this, record, this.hasHadProcess),
      onTraffic: (direction, line) => this.emit('traffic', direction, line),
      onUnresponsive: (unresponsive) => this.emit('unresponsive', unresponsive && !this.runsInForeground),
    });
    this.process = process;
    this.version = started.version;
    return { ...started, gone: process.gone };
  }

  async configure(): Promise<void> {
    await Promise.all(SETTINGS.map((setting) => this.send(`-gdb-set ${setting}`).catch(ignoreRefusal)));
    // Or an internal error leaves cuda-gdb's own core file in the user's folder.
    await this.send(consoleCommand('maint set internal-error corefile no')).catch(ignoreRefusal);
  }

  /** Asks it to exit once `release` is done, and kills it if it has not within `graceMs`. */
  async exit(release: () => Promise<void> | undefined, graceMs: number): Promise<void> {
    const { process } = this;
    if (!process) return;
    const politely = async () => {
      await release();
      await process.send('-gdb-exit');
    };
    politely().catch(() => {});
    await Promise.race([process.gone, delay(graceMs, 0, { ref: false })]);
    process.kill();
    await process.gone;
  }
}
