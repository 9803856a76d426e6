import { threadKey } from '../../common/coordinates';
import type { SessionState } from '../../protocol/session';
import { markBusy } from './busy';

/** A hidden window paints no frames. */
const LONGEST_HOLD_MS = 100;

/**
 * The session's state, except that a step which ends in the thread where it began is still running until one frame has
 * been painted. That frame then holds only the source, the stack and the variables.
 */
export class TrailingSession {
  state: SessionState | undefined;
  private readonly listeners = new Set<() => void>();
  private lastThread: string | undefined;
  private cancelHold = () => {};

  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  follow(next: SessionState | undefined): void {
    this.cancelHold();
    const thread = next?.selection && `${next.id} ${threadKey(next.selection.thread)}`;
    const stepped = this.state?.status === 'running' && next?.stop?.reason === 'step' && thread === this.lastThread;
    this.lastThread = thread ?? this.lastThread;
    if (stepped) this.showAfterPaint(next);
    else this.show(next);
  }

  private showAfterPaint(next: SessionState): void {
    const done = markBusy();
    const release = () => {
      this.cancelHold();
      this.show(next);
    };
    let timer = setTimeout(release, LONGEST_HOLD_MS);
    const frame = requestAnimationFrame(() => {
      clearTimeout(timer);
      timer = setTimeout(release, 1);
    });
    this.cancelHold = () => {
      cancelAnimationFrame(frame);
      clearTimeout(timer);
      done();
    };
  }

  private show(next: SessionState | undefined): void {
    this.state = next;
    for (const listener of [...this.listeners]) listener();
  }
}
