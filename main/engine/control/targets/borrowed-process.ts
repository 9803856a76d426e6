import { ignoreRefusal } from '../../backends/cuda-gdb/connection';
import type { Halt } from '../../backends/cuda-gdb/halt';
import type { Session } from '../session';
import { awaitsInterrupt, suspend } from '../signals';

/** cuda-gdb lets go of a GPU by calling the driver in the process, and calls are forbidden at a stop. */
export const ALLOW_DETACH = '-gdb-set may-call-functions on';

/** A process that someone else started, and that must run on when the session ends. */
export class BorrowedProcess {
  attached = false;
  /** What cuda-gdb said before it was attached. */
  complaints = '';
  running = false;
  private lastStop: Halt = { cause: 'step' };
  private onStop = () => {};

  constructor(private readonly session: Session) {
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
    if (this.running) {
      const { pid } = session.state;
      if (await awaitsInterrupt(session)) await suspend(session);
      else if (pid && session.gdb.runsInForeground) await session.host.signal(pid, 'SIGINT');
      else await session.send('-exec-interrupt').catch(ignoreRefusal);
      await this.stopped();
    }
    const [, detached] = await Promise.all([
      session.send(ALLOW_DETACH),
      session.send('-target-detach').catch(ignoreRefusal),
    ]);
    if (detached) this.attached = false;
  }
}
