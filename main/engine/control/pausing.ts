import { setTimeout as delay } from 'node:timers/promises';
import type { ResumeAction } from '../../../protocol/session';
import { ignoreRefusal } from '../backends/cuda-gdb/connection';
import { describeHalt, type Expected, type Halt, isInterrupt } from '../backends/cuda-gdb/halt';
import type { Session } from './session';
import { awaitsInterrupt, suspend } from './signals';
import type { Line, Stop } from './stop';

/** A `continue` typed in the console makes cuda-gdb deaf to `-exec-interrupt`; after this long, signal the program. */
const INTERRUPT_MS = 500;
/** An interrupt that another stop has overtaken arrives as soon as the program goes on. After this long, it is not ours. */
const LATE_INTERRUPT_MS = 1000;
/** How long a change that needs a paused program waits for a step to end by itself. */
const STEP_GRACE_MS = 500;

/** What run control knows of the program. */
interface Progress {
  /** Set from the halt on, also while the filters still hide it. */
  readonly stop: Stop | undefined;
  readonly halts: number;
  readonly lastAction: ResumeAction | undefined;
}

/** Interrupts a running program, for the user or unseen, and tells the halts that this causes from all others. */
export class Pausing {
  private request: 'shown' | 'unseen' | undefined;
  /** Work that waits for the program to halt. */
  private readonly waiting: (() => Promise<void>)[] = [];
  /** Interrupts that were sent and have not stopped the program. */
  private owed = 0;
  private wentOnAt = 0;

  constructor(
    private readonly session: Session,
    private readonly line: Line,
    private readonly program: Progress,
  ) {}

  get requested(): boolean {
    return this.request !== undefined;
  }

  async pause(request: 'shown' | 'unseen'): Promise<void> {
    this.request = request;
    // A stop that the filters are still looking at becomes the pause.
    if (this.program.stop) return;
    const { halts } = this.program;
    const stillRuns = () => this.program.halts === halts;
    // Let a resume that is waiting for its turn go out first, or there would be nothing to interrupt.
    await Promise.race([
      this.line.scheduler.run({ priority: 'control' }, async () => {}),
      delay(INTERRUPT_MS, 0, { ref: false }),
    ]);
    const awaited = await awaitsInterrupt(this.session);
    if (!stillRuns() || this.session.state.status !== 'running') return;
    this.owed++;
    if (awaited) return suspend(this.session);
    const answered = this.line.gdb
      .send('-exec-interrupt')
      .catch(ignoreRefusal)
      .then(() => true);
    if (await Promise.race([answered, delay(INTERRUPT_MS, false, { ref: false })])) return;
    const { pid } = this.session.state;
    if (pid && stillRuns() && this.session.gdb.runsInForeground) await this.session.host.signal(pid, 'SIGINT');
  }

  /** Runs `body` at the next halt, and brings that about. */
  atNextHalt<T>(body: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.waiting.push(() => body().then(resolve, reject));
      if (this.waiting.length === 1) this.session.background(this.pauseForWork());
    });
  }

  async runWaitingWork(): Promise<void> {
    while (this.waiting.length > 0) await Promise.all(this.waiting.splice(0).map((work) => work()));
  }

  noteGoingOn(): void {
    this.wentOnAt = Date.now();
  }

  /** Reads a halt in the light of the interrupts that were sent. Any halt answers a request. */
  readHalt(halt: Halt, otherwiseExpected: Expected) {
    const { request } = this;
    const expected = request ? 'pause' : otherwiseExpected;
    this.forgetRequest();
    if (Date.now() - this.wentOnAt > LATE_INTERRUPT_MS && !request) this.owed = 0;
    const details = describeHalt(halt, expected ?? (this.owed > 0 ? 'pause' : undefined));
    if (details.reason === 'pause' && this.owed > 0) this.owed--;
    const late = !expected && isInterrupt(halt.signal?.name) && !this.stepping;
    return {
      details,
      unseen: details.reason === 'pause' && (request === 'unseen' || late),
      mustShow: request === 'shown',
    };
  }

  forgetRequest(): void {
    this.request = undefined;
  }

  private get stepping(): boolean {
    return (this.program.lastAction ?? 'continue') !== 'continue';
  }

  private async pauseForWork(): Promise<void> {
    const { stepping } = this;
    if (stepping) await delay(STEP_GRACE_MS);
    // An interrupted step cannot be taken up again, so that pause is shown.
    if (this.waiting.length > 0 && !this.requested) await this.pause(stepping ? 'shown' : 'unseen');
  }
}
