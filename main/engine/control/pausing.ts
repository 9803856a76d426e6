import { setTimeout as delay } from 'node:timers/promises';
import { describeHalt, type Expected, type Halt, isInterrupt } from '../backends/cuda-gdb/halt';
import type { Resumption } from './resumption';
import type { Scheduler } from './scheduler';
import type { SessionCore } from './session-core';
import { interrupter, runsInCall } from './signals';

/** How long a pause waits for a resume to go out. */
const TURN_MS = 500;
/** A function that is called from the console and takes longer than this counts as running. */
const LONG_CALL_MS = 300;
/** An interrupt that another stop has overtaken arrives as soon as the program goes on. After this long, it is not ours. */
const LATE_INTERRUPT_MS = 1000;
/** How long a change that needs a paused program waits for a step to end by itself. */
const STEP_GRACE_MS = 500;

/** What run control knows of the program. */
interface RunState {
  /** Set from the halt on, also while the filters still hide it. */
  readonly stop: { signal: AbortSignal } | undefined;
  readonly halts: number;
  readonly underWay: Resumption | undefined;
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
    private readonly session: SessionCore,
    private readonly scheduler: Scheduler,
    private readonly program: RunState,
  ) {}

  get requested(): boolean {
    return this.request !== undefined;
  }

  async pause(request: 'shown' | 'unseen'): Promise<void> {
    this.request = request;
    // A stop that the filters are still looking at becomes the pause.
    if (this.program.stop?.signal.aborted === false) return;
    const { halts } = this.program;
    const { session } = this;
    // Let a resume that is waiting for its turn go out first, or there would be nothing to interrupt.
    if (!session.gdb.runsInForeground)
      await Promise.race([
        this.scheduler.run({ priority: 'control' }, async () => {}),
        delay(TURN_MS, 0, { ref: false }),
      ]);
    const interrupt = await interrupter(session);
    if (this.program.halts !== halts || session.state.status !== 'running') return;
    this.owed++;
    await interrupt();
  }

  /** Whether the program comes to run for long before a command ends. */
  async callsForLong(command: Promise<unknown>): Promise<boolean> {
    const ended = Promise.allSettled([command]).then(() => true);
    while (this.session.state.pid && !(await Promise.race([ended, delay(LONG_CALL_MS, false, { ref: false })]))) {
      if (await runsInCall(this.session)) return Promise.race([ended.then(() => false), delay(0, true)]);
    }
    return false;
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
    const late = !expected && isInterrupt(halt.signal?.name);
    return {
      details,
      unseen: details.reason === 'pause' && (request === 'unseen' || late),
      mustShow: request === 'shown',
    };
  }

  forgetRequest(): void {
    this.request = undefined;
  }

  private async pauseForWork(): Promise<void> {
    if (this.program.underWay?.request.action !== 'continue') await delay(STEP_GRACE_MS);
    if (this.waiting.length > 0 && !this.requested) await this.pause('unseen');
  }
}
