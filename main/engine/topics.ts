import type { Broadcast, Owner, Topic } from '../../protocol/contract';

/** The latest value of each topic of the engine, or of one session. */
export class Topics<Of extends Owner> {
  private readonly values = new Map<string, unknown>();
  private readonly listeners = new Set<(message: Broadcast) => void>();

  publish<Value>(topic: Topic<Value, Of>, value: NoInfer<Value>): void {
    this.values.set(topic.name, value);
    this.broadcast({ kind: 'topic', name: topic.name, value });
  }

  latest<Value>(topic: Topic<Value, Of>): Value {
    return this.values.has(topic.name) ? (this.values.get(topic.name) as Value) : topic.initial;
  }

  /** Gives the listener every topic's value at once, then all that follows. Returns how to stop. */
  subscribe(listener: (message: Broadcast) => void): () => void {
    for (const message of this.all()) listener(message);
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Resolves with the topic's value, now or later, that passes the test. */
  until<Value>(topic: Topic<Value, Of>, test: (value: Value) => unknown, signal?: AbortSignal): Promise<Value> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const check = () => {
        const value = this.latest(topic);
        if (!test(value)) return;
        this.listeners.delete(check);
        resolve(value);
      };
      this.listeners.add(check);
      signal?.addEventListener('abort', () => {
        this.listeners.delete(check);
        reject(signal.reason);
      });
      check();
    });
  }

  all(): Broadcast[] {
    return [...this.values].map(([name, value]) => ({ kind: 'topic', name, value }));
  }

  protected broadcast(message: Broadcast): void {
    for (const listener of [...this.listeners]) listener(message);
  }
}
