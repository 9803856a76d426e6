import { setTimeout as delay } from 'node:timers/promises';
import { type SessionState, selectedScope, sessionState } from '../../protocol/session';
import { type AnswerAhead, answersAhead, type Response } from '../../protocol/window';
import type { Engine } from '../engine';

/** The longest that news of a stop waits for the answers. Slower ones come when the page asks. */
const HOLD_MS = 25;

/**
 * Answers the page's prefetched queries for a new stop before it hears of the stop. It can then paint the line, the stack
 * and the variables in one frame, in place of asking after the first and painting a second.
 */
export class AnswersAhead {
  readonly prefetch = new Map<number, { name: string; params: Record<string, unknown> }>();
  private held: Response[] | undefined;
  private lastStop: number | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly deliver: (message: Response) => void,
  ) {}

  /** Every message goes through here, so that none overtakes one that is held. */
  send(message: Response): void {
    if (this.held) {
      this.held.push(message);
      return;
    }
    const here =
      message.kind === 'topic' &&
      message.name === sessionState.name &&
      selectedScope(message.value as SessionState | undefined);
    if (!here || here.stop === this.lastStop || this.prefetch.size === 0) {
      this.deliver(message);
      return;
    }
    this.lastStop = here.stop;
    this.held = [message];
    void this.answer({ ...here, thread: here.scope.thread }).then((value) => {
      const held = this.held ?? [];
      this.held = undefined;
      this.deliver({ kind: 'topic', name: answersAhead.name, value });
      for (const waiting of held) this.deliver(waiting);
    });
  }

  private async answer(here: Record<string, unknown>): Promise<AnswerAhead[]> {
    const answers: AnswerAhead[] = [];
    const asked = [...this.prefetch.values()].map(async ({ name, params: old }) => {
      const params = Object.fromEntries(Object.entries(old).map(([key, value]) => [key, here[key] ?? value]));
      answers.push({ name, params: JSON.stringify(params), value: await this.engine.dispatch(name, params) });
    });
    await Promise.race([Promise.allSettled(asked), delay(HOLD_MS)]);
    return answers;
  }
}
