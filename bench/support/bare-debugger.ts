import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { MiClient } from '../../gdbmi/client';
import { findDebuggers } from '../../main/engine/backends/cuda-gdb/find-debugger';
import { LocalHost } from '../../main/engine/hosts/local';
import { root } from '../../test/support/files';
import { timeMs } from './measure';

/** The cuda-gdb that the engine would choose, with nothing of the engine but the MI client. For baselines. */
export class BareDebugger {
  /** Emits `record` for all but replies, and `stopped`. */
  readonly events = new EventEmitter();
  private readonly child;
  private readonly client;
  private readonly exited;

  static async start(args = []) {
    const path = process.env.WARPLENS_TEST_DEBUGGER ?? (await findDebuggers(new LocalHost(process.env, root), root))[0];
    const gdb = new BareDebugger(path, args);
    await gdb.send('-gdb-version');
    return gdb;
  }

  constructor(
    readonly path,
    args,
  ) {
    this.child = spawn(path, ['--interpreter=mi3', '--quiet', '--nx', '-iex', 'set mi-async on', ...args], {
      env: { ...process.env, PATH: `${process.env.PATH}:${dirname(path)}` },
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    this.client = new MiClient({
      write: (line) => this.child.stdin.write(line),
      onRecord: (record) => {
        this.events.emit('record', record);
        if (record.class === 'stopped') this.events.emit('stopped', record.fields);
      },
    });
    this.child.stdin.on('error', () => {});
    this.child.stdout.on('data', (chunk) => this.client.receive(chunk));
    this.exited = once(this.child, 'exit').then(() => this.client.close(new Error('cuda-gdb has exited.')));
  }

  /** Gives `{class, fields, output}`. Commands sent without awaiting are pipelined. */
  send(command) {
    return this.client.send(command);
  }

  /** Sends a command that runs the program, and gives the fields of the stop that follows. */
  async run(command) {
    const [[fields]] = await Promise.all([once(this.events, 'stopped'), this.send(command)]);
    return fields;
  }

  /** Runs a program until it stops at `location`, faults or exits. */
  async launch(program, { args = [], location = undefined } = {}) {
    await this.send('-inferior-tty-set /dev/null');
    await this.send(`-file-exec-and-symbols ${program}`);
    await this.send(`-exec-arguments ${args.join(' ')}`);
    if (location) await this.send(`-break-insert -f ${location}`);
    return this.run('-exec-run');
  }

  /** The baseline of `timeSteps`: steps over `count` lines, resting `restMs` before each. */
  async timeSteps(count, restMs) {
    const times = [];
    while (times.length < count) {
      await delay(restMs);
      times.push(await timeMs(() => this.run('-exec-next')));
    }
    return times;
  }

  /** The dump must be unpacked. */
  openDump(path) {
    return this.send(`-target-select cudacore ${path}`);
  }

  async close() {
    this.send('-gdb-exit').catch(() => {});
    const timer = setTimeout(() => this.child.kill('SIGKILL'), 3000);
    await this.exited;
    clearTimeout(timer);
  }
}
