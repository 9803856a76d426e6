import { ignoreRefusal } from '../../backends/cuda-gdb/connection';
import type { Halt } from '../../backends/cuda-gdb/halt';
import { abandonCalls, detach } from '../../backends/cuda-gdb/targets';
import type { SessionCore } from '../session-core';
import { interrupter, runsInCall } from '../signals';

/** A process that must run on when the session ends. */
export class BorrowedProcess {
  attached = false;
  /** What cuda-gdb said before it was attached. */
  complaints = '';
  running = false;
  private lastStop: Halt = { cause: 'step' };
  private onStop = () => {};

  constructor(private readonly session: SessionCore) {
    const halted = (halt = this.lastStop) => {
      this.running = false;
      this.lastStop = halt;
      this.onStop();
    };
    session.gdb
      .on('text', ({ stream, text }) => {
        if (stream === 'log' && !this.attached) this.complaints += text;
      })
      .on('processStarted', () => {
        this.attached = true;
      })
      .on('processGone', () => {
        this.attached = false;
      })
      .on('running', () => {
        this.running = true;
      })
      .on('stopped', halted)
      .on('exited', () => halted());
    session.on('ended', () => this.onStop());
  }

  /** Its halt, now or once it stops. */
  stopped(): Promise<Halt> {
    return new Promise((resolve) => {
      this.onStop = () => resolve(this.lastStop);
      if (!this.running) this.onStop();
    });
  }

  async release(): Promise<void> {
    const { session } = this;
    if (!this.attached) return;
    if (this.running || (await runsInCall(session))) await (await interrupter(session))();
    await this.stopped();
    if (session.gdb.hasRunTyped) await abandonCalls(session.gdb).catch(ignoreRefusal);
    if (await detach(session.gdb)) this.attached = false;
  }
}
