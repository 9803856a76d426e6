import type { MiTuple } from '../../../../gdbmi/records';
import { ignoreRefusal } from '../../backends/cuda-gdb/focus';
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
  private lastStop: MiTuple = {};
  private onStop = () => {};

  constructor(private readonly session: Session) {
    session.on('record', (record) => {
      if (record.kind === 'log' && !this.attached) this.complaints += record.text;
      if (record.kind === 'notify' && record.class.startsWith('thread-group-'))
        this.attached = record.class === 'thread-group-started';
      if (record.kind !== 'exec') return;
      if (record.class === 'running') this.running = true;
      if (record.class !== 'stopped') return;
      this.running = false;
      this.lastStop = record.fields;
      this.onStop();
    });
    session.on('ended', () => this.onStop());
  }

  /** The fields of its stop, now or once it stops. */
  stopped(): Promise<MiTuple> {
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
      else if (pid && session.runsInForeground) await session.host.signal(pid, 'SIGINT');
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
