import type { Priority } from '../backends/cuda-gdb/connection';

const ORDER: Priority[] = ['control', 'visible', 'bulk', 'idle'];

export interface JobOptions {
  priority: Priority;
  /** Jobs with the same key run side by side, their commands pipelined. A job without one runs alone. */
  shareKey?: string;
  /** A job that is still queued when one of these fires never starts. */
  signals?: (AbortSignal | undefined)[];
}

interface Waiting extends JobOptions {
  start(): void;
}

/** Decides whose turn it is to talk to cuda-gdb. It never interrupts a job, so long work must come in slices. */
export class Scheduler {
  private queue: Waiting[] = [];
  private running = 0;
  private runningKey: string | undefined;

  /** `onDrained` is called whenever the last job has ended. */
  constructor(private readonly onDrained: () => void = () => {}) {}

  get busy(): boolean {
    return this.running > 0 || this.queue.length > 0;
  }

  async run<T>(options: JobOptions, body: () => Promise<T>): Promise<T> {
    await this.turn(options);
    try {
      return await body();
    } finally {
      this.running--;
      this.admit();
      if (!this.busy) this.onDrained();
    }
  }

  private turn(options: JobOptions): Promise<void> {
    const signals = (options.signals ?? []).filter((signal) => signal !== undefined);
    return new Promise((resolve, reject) => {
      for (const signal of signals) signal.throwIfAborted();
      const stopListening = () => {
        for (const signal of signals) signal.removeEventListener('abort', abandon);
      };
      const abandon = () => {
        stopListening();
        this.queue = this.queue.filter((other) => other !== job);
        reject(signals.find((signal) => signal.aborted)?.reason);
        queueMicrotask(() => this.admit());
      };
      const job: Waiting = {
        ...options,
        start: () => {
          stopListening();
          resolve();
        },
      };
      for (const signal of signals) signal.addEventListener('abort', abandon);
      const lower = this.queue.findIndex((other) => ORDER.indexOf(other.priority) > ORDER.indexOf(job.priority));
      this.queue.splice(lower < 0 ? this.queue.length : lower, 0, job);
      this.admit();
    });
  }

  private admit(): void {
    const first = this.queue[0];
    if (!first) return;
    if (this.running === 0) this.runningKey = first.shareKey;
    else if (this.runningKey === undefined) return;
    // Among jobs of the first one's priority, those that can join the running ones go ahead of those that cannot.
    const joins = (job: Waiting) => job.priority === first.priority && job.shareKey === this.runningKey;
    const admitted = this.runningKey === undefined ? [first] : this.queue.filter(joins);
    this.queue = this.queue.filter((job) => !admitted.includes(job));
    this.running += admitted.length;
    for (const job of admitted) job.start();
  }
}
